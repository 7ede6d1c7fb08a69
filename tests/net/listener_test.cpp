// Listening, accepting, connecting, and the options that reach the kernel.
#include "../support/process.hpp"
#include "tcp_test.hpp"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <vector>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

KERNEL_TCP_TEST(a_listener, on_every_interface_takes_both_ip_versions) {
  tcp::listener listener = co_await tcp::listen(address()).or_fail();
  for (const char* host : {"127.0.0.1:0", "[::1]:0"}) {
    const address target = address::parse(host)->with_port(listener.local_address().port());
    const tcp::connection client = co_await tcp::connect(target).or_fail();
    EXPECT_EQ(*(co_await listener.accept())->local_address(), target);
  }
}

TCP_TEST(a_port, is_refused_while_it_is_held_and_free_as_soon_as_it_is_not) {
  tcp::listener first = co_await tcp::listen(here()).or_fail();
  const address held = first.local_address();
  const error refusal = tcp::listen(held).error();
  EXPECT_EQ(refusal, std::errc::address_in_use);
  EXPECT_THAT(refusal.message(), HasSubstr("port " + std::to_string(held.port()) + " is in use"));

  (void)co_await within(1ms, first.accept());  // leaves an accept in the kernel
  first.close();
  EXPECT_TRUE(tcp::listen(held));
}

TCP_TEST(destroying_a_listener, wakes_a_pending_accept) {
  tcp::listener listener = co_await tcp::listen(here()).or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await listener.accept()).error(), errc::closed); },
      [&] { const tcp::listener doomed = std::move(listener); })
      .or_fail();
}

TCP_TEST(a_cancelled_accept, leaves_its_connection_for_the_next_and_leaks_nothing) {
  const auto before = open_descriptors();
  {
    tcp::listener listener = co_await tcp::listen(here()).or_fail();
    for (int round = 0; round < 20; ++round) {
      EXPECT_EQ((co_await cancel_once_waiting(listener.accept())).error(), errc::cancelled);
      const tcp::connection client = co_await tcp::connect(listener.local_address()).or_fail();
      EXPECT_EQ(*(co_await listener.accept())->peer_address(), *client.local_address());
    }
    const tcp::connection unclaimed = co_await tcp::connect(listener.local_address()).or_fail();
  }
  co_await until([&] { return open_descriptors() == before; }).or_fail();
}

TCP_TEST(a_cancelled_accept, leaves_another_that_is_pending_to_its_connection) {
  tcp::listener listener = co_await tcp::listen(here()).or_fail();
  co_await together(
      [&]() -> task<> {
        EXPECT_EQ((co_await within(1ms, listener.accept())).error(), errc::timed_out);
        const tcp::connection client = co_await tcp::connect(listener.local_address()).or_fail();
      },
      [&]() -> task<> { EXPECT_TRUE(co_await listener.accept()); })
      .or_fail();
}

TCP_TEST(a_listener, accepts_no_more_than_it_is_asked_for) {
  tcp::listener listener = co_await tcp::listen(here()).or_fail();
  std::vector<tcp::connection> clients;
  clients.reserve(10);
  for (int i = 0; i < 10; ++i) {
    clients.push_back(co_await tcp::connect(listener.local_address()).or_fail());
  }
  const tcp::connection first = co_await listener.accept().or_fail();
  co_await sleep_for(1ms).or_fail();
  EXPECT_EQ(count_of(shard_counter::accepts), 1U);
}

TCP_TEST(a_cancelled_connect, closes_its_socket) {
  // Once the backlog is full the kernel drops SYNs, so a connect stays pending.
  const tcp::listener full = co_await tcp::listen(here(), {.backlog = 1}).or_fail();
  const tcp::connection first = co_await tcp::connect(full.local_address()).or_fail();
  const tcp::connection second = co_await tcp::connect(full.local_address()).or_fail();
  const auto before = open_descriptors();
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ((co_await within(1ms, tcp::connect(full.local_address()))).error(), errc::timed_out);
  }
  EXPECT_EQ(open_descriptors(), before);
}

TCP_TEST(a_refused_connect, fails_at_once_and_names_the_address) {
  // This port is bound, so nobody else has it, but it does not listen.
  const connected_pair pair = co_await connect_pair().or_fail();
  const address deaf = *pair.client.local_address();
  // From another address, or the kernel might pick that very port and connect it to itself.
  const tcp::options elsewhere{.source = also_here()};
  const error failure = (co_await within(1h, tcp::connect(deaf, elsewhere))).error();
  EXPECT_EQ(failure, std::errc::connection_refused);
  EXPECT_EQ(failure.message(), "connecting to " + deaf.to_string() + ": Connection refused");
}

TASK_TEST(bad_options, are_refused_by_name) {
  const auto complaint = [](const tcp::options& settings) {
    return tcp::listen(any_port, settings).error().message();
  };
  EXPECT_THAT(complaint({.keepalive = 1ms}), HasSubstr("keepalive"));
  EXPECT_THAT(complaint({.input_limit = 0}), HasSubstr("input_limit"));
  EXPECT_THAT(complaint({.idle_timeout = 0s}), HasSubstr("idle_timeout"));
  EXPECT_THAT(complaint({.backlog = 0}), HasSubstr("backlog"));
  EXPECT_THAT(complaint({.max_connections = 0}), HasSubstr("max_connections"));
  EXPECT_THAT((co_await tcp::connect(address())).error().message(), HasSubstr("needs a host"));
  const tcp::options other_version{.source = *address::parse("[::1]:0")};
  EXPECT_THAT((co_await tcp::connect(any_port, other_version)).error().message(),
              HasSubstr("IP version"));
}

/// A connection shows no descriptor, so this looks for the socket among all of the process's.
int kernel_option(const tcp::connection& wanted, int level, int name) {
  for (int number = 0; number < 1024; ++number) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (getpeername(number, reinterpret_cast<sockaddr*>(&peer), &size) != 0 ||
        peer.sin_family != AF_INET || ntohs(peer.sin_port) != wanted.peer_address()->port()) {
      continue;
    }
    int value = 0;
    size = sizeof value;
    getsockopt(number, level, name, &value, &size);
    return value;
  }
  return -1;
}

TASK_TEST(options, reach_the_sockets_of_both_sides) {
  connected_pair pair =
      co_await connect_pair({.no_delay = false, .kernel_send_buffer = 50'000}, {.keepalive = 30s})
          .or_fail();
  EXPECT_EQ(kernel_option(pair.server, IPPROTO_TCP, TCP_NODELAY), 1);
  EXPECT_EQ(kernel_option(pair.server, SOL_SOCKET, SO_KEEPALIVE), 1);
  EXPECT_EQ(kernel_option(pair.server, IPPROTO_TCP, TCP_KEEPIDLE), 30);
  EXPECT_EQ(kernel_option(pair.client, SOL_SOCKET, SO_KEEPALIVE), 0);
  EXPECT_EQ(kernel_option(pair.client, SOL_SOCKET, SO_SNDBUF), 100'000);  // Linux doubles it
  EXPECT_EQ(kernel_option(pair.client, IPPROTO_TCP, TCP_NODELAY), 0);
  co_await pair.client.set_no_delay(true).or_fail();
  EXPECT_EQ(kernel_option(pair.client, IPPROTO_TCP, TCP_NODELAY), 1);
}

}  // namespace
}  // namespace pinshard::test
