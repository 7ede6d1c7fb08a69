// Upgrades on any path, and sends each message back as the kind that it is.
#include "over_websocket.hpp"

#include <pinshard/net/websocket.hpp>
#include <pinshard/sched/metrics.hpp>

namespace echo {
namespace {

using namespace pinshard;

task<> serve(websocket::connection& peer, const workload* cost) {
  for (;;) {
    std::optional<websocket::message> asked = co_await peer.read().or_fail();
    if (!asked) co_return;
    const metrics::request_timer timer;
    if (cost != nullptr) co_await cost->perform().or_fail();
    co_await peer.write(*std::move(asked)).or_fail();
  }
}

}  // namespace

http::handler over_websocket(const workload* cost) {
  // Any page may connect, since it learns only what it said itself.
  return [cost, settings = websocket::server_options{.origins = {"*"}}](http::request& asked) {
    return websocket::accept(
        asked, [cost](websocket::connection& peer) { return serve(peer, cost); }, settings);
  };
}

}  // namespace echo
