// pinshard-echo: sends every byte back.
#include "over_http.hpp"
#include "over_websocket.hpp"
#include "workload.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/udp.hpp>
#include <pinshard/sched/metrics.hpp>

namespace {

using namespace pinshard;

/// Whatever one read gives counts as a request.
task<> serve(tcp::connection& peer, const echo::workload* cost) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    const metrics::request_timer timer;
    if (cost != nullptr) co_await cost->perform().or_fail();
    co_await peer.write(std::move(data)).or_fail();
    co_await peer.offer_move().or_fail();
  }
}

task<> send_back(udp::socket& socket, udp::datagram asked, const echo::workload* cost) {
  const metrics::request_timer timer;
  if (cost != nullptr) co_await cost->perform().or_fail();
  co_await socket.send(std::move(asked)).or_fail();
}

task<> serve_udp(app& running, const echo::workload* cost) {
  if (running.serves_tls()) {
    co_await fail(error(errc::invalid_argument, "--mode udp has no TLS: leave --tls-cert out"));
  }
  co_await udp::serve(running.listen_address(), [cost](udp::socket& socket, udp::datagram asked) {
    return send_back(socket, std::move(asked), cost);
  }).or_fail();
}

enum class protocol : std::uint8_t { tcp, udp, http, ws };

}  // namespace

int main(int argc, char** argv) {
  app_options options{.name = "pinshard-echo", .description = "Sends every byte back."};
  protocol mode = protocol::tcp;
  options.flags.add_choice("--mode", mode, "the protocol",
                           {{"tcp", protocol::tcp},
                            {"udp", protocol::udp},
                            {"http", protocol::http},
                            {"ws", protocol::ws}});
  echo::workload workload;
  workload.add_flags(options.flags);
  return run_app(argc, argv, options, [&](app& running) {
    const echo::workload* cost = workload.empty() ? nullptr : &workload;
    if (mode == protocol::udp) return serve_udp(running, cost);
    if (mode == protocol::http) return http::serve(running.listen_address(), echo::over_http(cost));
    if (mode == protocol::ws)
      return http::serve(running.listen_address(), echo::over_websocket(cost));
    return tcp::serve(running.listen_address(),
                      [cost](tcp::connection& peer) { return serve(peer, cost); });
  });
}
