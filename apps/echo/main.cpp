// pinshard-echo: sends every byte back.
#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>

namespace {

using namespace pinshard;

task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    co_await peer.write(std::move(data)).or_fail();
  }
}

result<> check_mode(std::string_view mode) {
  if (mode == "tcp") return {};
  return error(errc::invalid_argument, "the only mode is tcp");
}

}  // namespace

int main(int argc, char** argv) {
  app_options options{.name = "pinshard-echo", .description = "Sends every byte back."};
  options.flags.add({.name = "--mode",
                     .value_name = "MODE",
                     .help = "the protocol to echo (default: tcp)",
                     .store = check_mode});
  return run_app(argc, argv, options, [](app& a) { return tcp::serve(a.listen_address(), echo); });
}
