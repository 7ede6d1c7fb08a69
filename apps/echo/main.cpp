// pinshard-echo: sends every byte back.
#include "workload.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>

namespace {

using namespace pinshard;

/// Whatever one read gives counts as a request.
task<> serve(tcp::connection& peer, const echo::workload* cost) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    if (cost != nullptr) co_await cost->perform().or_fail();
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
  echo::workload workload;
  workload.add_flags(options.flags);
  return run_app(argc, argv, options, [&](app& running) {
    const echo::workload* cost = workload.empty() ? nullptr : &workload;
    return tcp::serve(running.listen_address(),
                      [cost](tcp::connection& peer) { return serve(peer, cost); });
  });
}
