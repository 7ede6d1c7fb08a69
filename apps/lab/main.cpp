// pinshard-lab: shows a cache stampede, and its cure.
#include "routes.hpp"

#include <pinshard/net/app.hpp>

int main(int argc, char** argv) {
  using namespace lab;
  settings given;
  const app_options options{.name = "pinshard-lab",
                            .description = "Shows a cache stampede, and its cure.",
                            .port = 8013,
                            .flags = flags_for(given)};
  return run_app(argc, argv, options, [&](app& running) {
    return with_cache<std::string, digest>(given.cache, [&](const digest_cache& values) {
      return with_sharded<ledger>([&, values](sharded<ledger> ledgers) {
        return http::serve(running.listen_address(), make_site(given, values, std::move(ledgers)));
      });
    });
  });
}
