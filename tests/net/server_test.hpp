// Runs a server beside its clients.
#pragma once

#include "tcp_test.hpp"

namespace pinshard::test {

struct running_server {
  address local;
  std::function<void()> stop;
  event stopped{};
};

/// Runs `clients` against a server, and then stops the server if they have not.
inline task<> with_server(tcp::handler handler, tcp::options settings,
                          std::function<task<>(running_server&)> clients) {
  tcp::listener listener = co_await listen_here(settings).or_fail();
  event stop;
  running_server server{.local = listener.local_address(), .stop = [&] { stop.set(); }};
  co_await together(
      [&]() -> task<> {
        co_await with_group([&](task_group& serving) -> task<> {
          serving.spawn([&] { return tcp::serve(std::move(listener), handler); });
          co_await stop.wait().or_fail();
          serving.cancel();
        }).or_fail();
        server.stopped.set();
      },
      [&]() -> task<> {
        co_await clients(server).or_fail();
        stop.set();
      })
      .or_fail();
}

}  // namespace pinshard::test
