// What the TCP tests share: connected pairs, test data, and the set-ups that they run on.
#pragma once

#include "../support/echo.hpp"
#include "../support/task_test.hpp"
#include "carrier.hpp"
#include "simulated_stack.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/native.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/tls.hpp>

#include <unistd.h>

#include <random>
#include <string>

namespace pinshard::test {

inline const address any_port = address::loopback(0);

/// Two addresses of this machine on the transport under test, each with any port.
inline address here() {
  static unsigned names_given = 0;
  if (carrier_under_test.unix_socket) {
    return *address::unix_socket(fmt::format("@pinshard-test-{}-{}", getpid(), ++names_given));
  }
  return running_native_network() ? native_ip : any_port;
}
inline address also_here() {
  return running_native_network() ? second_native_ip : address::ipv4({127, 0, 0, 2}, 0);
}

/// Small kernel buffers, so that a peer that does not read is felt soon.
inline const tcp::options narrow{.kernel_receive_buffer = 65'536, .kernel_send_buffer = 65'536};

struct connected_pair {
  tcp::connection client;
  tcp::connection server;
};

inline result<tcp::listener> listen_here(tcp::options settings) {
  if (carrier_under_test.tls) settings.tls = tls_sides::usual().server;
  return tcp::listen(here(), settings);
}

/// To a server that listen_here() has begun.
inline task<tcp::connection> dial(address server, tcp::options settings = {}) {
  tcp::connection made = co_await tcp::connect(server, settings).or_fail();
  if (carrier_under_test.tls) {
    co_await tls::start_as_client(made, "localhost", tls_sides::usual().client).or_fail();
  }
  co_return made;
}

inline task<connected_pair> connect_pair(tcp::options client = {}, tcp::options server = {}) {
  // A handshake may take longer than the timeout that a test wants.
  const std::optional<duration> timeout =
      carrier_under_test.tls ? std::exchange(server.idle_timeout, {}) : std::nullopt;
  tcp::listener listener = co_await listen_here(server).or_fail();
  tcp::connection made = co_await tcp::connect(listener.local_address(), client).or_fail();
  connected_pair pair{.client = std::move(made), .server = co_await listener.accept().or_fail()};
  if (!carrier_under_test.tls) co_return pair;

  co_await tls::start_as_client(pair.client, "localhost", tls_sides::usual().client).or_fail();
  // After this the tickets have come and been acknowledged, so only the test's own bytes count.
  co_await pair.server.write("?").or_fail();
  co_await pair.client.write(co_await pair.client.read().or_fail()).or_fail();
  (void)co_await pair.server.read().or_fail();
  if (timeout) pair.server.set_idle_timeout(*timeout);
  co_return pair;
}

/// For a few bytes to a peer on this shard, which need not read them.
inline task<> write_and_see_arrive(tcp::connection& to, std::string text) {
  const std::uint64_t expected = count_of(shard_counter::bytes_received) + text.size();
  co_await to.write(text).or_fail();
  while (count_of(shard_counter::bytes_received) < expected) co_await yield().or_fail();
}

inline std::string random_text(std::size_t size, unsigned seed = 1) {
  std::minstd_rand random(seed + 1);
  std::string text(size, '\0');
  for (char& letter : text) letter = static_cast<char>(random() >> 8U);
  return text;
}

/// Reads until there are `size` bytes or the stream has ended.
inline task<std::string> read_text(tcp::connection& from, std::size_t size = std::string::npos) {
  std::string text;
  while (text.size() < size) {
    const buffer data = co_await from.read().or_fail();
    if (data.empty()) break;
    text += data.text();
  }
  co_return text;
}

inline task<> expect_echo(tcp::connection& client, std::string text = "ping") {
  co_await client.write(text).or_fail();
  EXPECT_TRUE(co_await read_text(client, text.size()).or_fail() == text);
}

/// Writes until the peer's queues, the kernel's and ours are all full, and gives what was written.
inline task<std::string> write_until_stuck(tcp::connection& to) {
  std::string written;
  for (unsigned piece = 0;; ++piece) {
    const std::string text = random_text(10'000, piece);
    const result<> outcome = co_await within(100ms, to.write(text));
    if (outcome.error() == errc::timed_out) co_return written;
    if (!outcome) co_return outcome.error();
    written += text;
  }
}

inline task<> until_open_here(std::uint64_t connections) {
  return until([=] {
    return count_of(shard_counter::connections_opened) -
               count_of(shard_counter::connections_closed) ==
           connections;
  });
}

inline void run_tcp_test(task<> (*body)(), const driver_options& driver) {
  set_log_level(log_level::off);
  run_task(body, {.shards = 2, .driver = driver});
}

inline void run_native_test(task<> (*body)()) {
  set_log_level(log_level::off);
  run_task([body]() -> task<> {
    co_await start_native_stack().or_fail();
    co_await body().or_fail();
  });
}

inline constexpr driver_options tuned{};
inline constexpr driver_options oldest_kernel{.features = {.registered_ring = false,
                                                           .receive_cap = false,
                                                           .direct_descriptors = false,
                                                           .no_iowait = false}};
inline constexpr driver_options cramped{.ring_entries = 8, .receive_buffers = 2};

}  // namespace pinshard::test

/// As TASK_TEST, and on io_uring also run on the oldest kernel's path and with tiny rings.
#define KERNEL_TCP_TEST(suite, name)             \
  task<> suite##_##name();                       \
  TEST(suite, name) {                            \
    run_tcp_test(suite##_##name, tuned);         \
  }                                              \
  TEST(suite##_on_the_io_uring_of_6_1, name) {   \
    run_tcp_test(suite##_##name, oldest_kernel); \
  }                                              \
  TEST(suite##_on_a_tiny_io_uring, name) {       \
    run_tcp_test(suite##_##name, cramped);       \
  }                                              \
  task<> suite##_##name()

#define ALSO_ON_THE_NATIVE_STACK(suite, name) \
  task<> suite##_##name();                    \
  TEST(suite##_on_the_native_stack, name) {   \
    run_native_test(suite##_##name);          \
  }

#define ALSO_OVER_A_UNIX_SOCKET(suite, name)                                  \
  task<> suite##_##name();                                                    \
  TEST(suite##_over_a_unix_socket, name) {                                    \
    over({.unix_socket = true}, [] { run_tcp_test(suite##_##name, tuned); }); \
  }

#define ALSO_OVER_TLS(suite, name)                                    \
  task<> suite##_##name();                                            \
  TEST(suite##_over_tls, name) {                                      \
    over({.tls = true}, [] { run_tcp_test(suite##_##name, tuned); }); \
  }                                                                   \
  TEST(suite##_over_tls_on_the_native_stack, name) {                  \
    over({.tls = true}, [] { run_native_test(suite##_##name); });     \
  }

/// What a user may count on from both stacks, but which is about TCP itself.
#define TCP_TEST(suite, name)           \
  ALSO_ON_THE_NATIVE_STACK(suite, name) \
  KERNEL_TCP_TEST(suite, name)

/// The conformance suite: what a user may count on from every kind of stream.
#define STREAM_TEST(suite, name)       \
  ALSO_OVER_A_UNIX_SOCKET(suite, name) \
  RESETTING_STREAM_TEST(suite, name)

/// The part of it that needs resets, which a Unix socket does not have.
#define RESETTING_STREAM_TEST(suite, name) \
  ALSO_OVER_TLS(suite, name)               \
  TCP_TEST(suite, name)

/// As TCP_TEST, with only the kernel's tuned path, for tests that are slow or need large rings.
#define BRIEF_TCP_TEST(suite, name)     \
  ALSO_ON_THE_NATIVE_STACK(suite, name) \
  TASK_TEST(suite, name)

#define BRIEF_STREAM_TEST(suite, name) \
  ALSO_OVER_A_UNIX_SOCKET(suite, name) \
  ALSO_OVER_TLS(suite, name)           \
  BRIEF_TCP_TEST(suite, name)
