// UDP sockets and servers, on loopback.
#include "../support/process.hpp"
#include "../support/task_test.hpp"

#include <pinshard/net/udp.hpp>
#include <pinshard/sched/race.hpp>

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace {
std::atomic<bool> kernel_is_full = false;
}

/// Stands in for the C library's, since a socket on loopback is never full.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
extern "C" int sendmmsg(int socket, mmsghdr* messages, unsigned count, int flags) {
  if (!kernel_is_full)
    return static_cast<int>(syscall(SYS_sendmmsg, socket, messages, count, flags));
  errno = EAGAIN;
  return -1;
}

namespace pinshard::test {
namespace {

udp::socket bound(std::string_view where = "127.0.0.1:0", const udp::options& settings = {}) {
  return udp::bind(address::parse(where).value(), settings).value();
}

udp::socket connected_to(const udp::socket& peer, const udp::options& settings = {}) {
  return udp::connect(peer.local_address(), settings).value();
}

task<std::string> next_text(udp::socket& from) {
  const udp::datagram arrived = co_await from.receive().or_fail();
  co_return std::string(arrived.data.text());
}

task<> expect_texts(udp::socket& from, std::vector<std::string> wanted) {
  for (const std::string& each : wanted) EXPECT_EQ(co_await next_text(from).or_fail(), each);
}

TASK_TEST(a_datagram, arrives_whole_with_both_addresses_at_any_size) {
  for (const char* where : {"127.0.0.1:0", "[::1]:0"}) {
    udp::socket server = bound(where);
    udp::socket client = connected_to(server);
    for (const std::size_t size : {0U, 1U, 65'507U, 0U}) {
      const std::string text(size, 'x');
      co_await client.send(text).or_fail();
      const udp::datagram arrived = co_await server.receive().or_fail();
      EXPECT_TRUE(arrived.data.text() == text) << size;
      EXPECT_EQ(arrived.peer, client.local_address());
      EXPECT_EQ(arrived.local, server.local_address());
    }
  }
}

TASK_TEST(a_send, refuses_what_could_never_leave) {
  udp::socket loose = bound();
  udp::socket tied = connected_to(loose);
  const error too_large = (co_await tied.send(std::string(65'508, 'x'))).error();
  EXPECT_EQ(too_large, errc::limit_exceeded);
  EXPECT_EQ(too_large.message(), "a datagram holds at most 65507 bytes, and not 65508");
  const udp::socket other = bound("[::1]:0");
  for (const address& wrong :
       {address(), address::loopback(0), address::unnamed_unix_socket(), other.local_address()}) {
    EXPECT_EQ((co_await loose.send("x", wrong)).error(), errc::invalid_argument);
  }
  EXPECT_EQ((co_await tied.send("x", tied.local_address())).error(), errc::invalid_argument);
}

TASK_TEST(a_socket, is_refused_for_wrong_options_or_addresses) {
  const address any_port = address::loopback(0);
  EXPECT_EQ(udp::bind(any_port, {.output_limit = 0}).error(), errc::invalid_argument);
  EXPECT_EQ(udp::bind(any_port, {.max_handlers = 0}).error(), errc::invalid_argument);
  EXPECT_EQ(udp::connect(any_port).error(), errc::invalid_argument);
  EXPECT_EQ(udp::connect(address::unnamed_unix_socket()).error(), errc::invalid_argument);
  co_return;
}

TASK_TEST(a_turn, sends_in_one_call_and_receives_one_batch) {
  udp::socket server = bound();
  udp::socket client = connected_to(server);
  co_await yield().or_fail();
  for (int i = 0; i != 100; ++i) co_await client.send(std::to_string(i)).or_fail();
  co_await client.flush().or_fail();
  EXPECT_EQ(count_of(shard_counter::sends), 1U);
  EXPECT_EQ(count_of(shard_counter::datagrams_sent), 100U);
  std::set<std::uint64_t> turns;
  for (unsigned i = 0; i != 100; ++i) {
    EXPECT_EQ(co_await next_text(server).or_fail(), std::to_string(i));
    EXPECT_LE(count_of(shard_counter::datagrams_received), i + 32U);
    turns.insert(count_of(shard_counter::turns));
  }
  EXPECT_GE(turns.size(), 4U);
  EXPECT_LE(turns.size(), 10U);
}

TASK_TEST(a_flood, leaves_the_timers_their_turn) {
  udp::socket looped = bound();
  for (int i = 0; i != 100; ++i) co_await looped.send("x", looped.local_address()).or_fail();
  const auto circulate = [&]() -> task<> {
    for (;;) co_await looped.send(co_await looped.receive().or_fail()).or_fail();
  };
  const auto tick = []() -> task<> {
    while (count_of(shard_counter::datagrams_received) < 5000) co_await sleep_for(100us).or_fail();
  };
  auto [flooded, ticked] = co_await race(circulate, tick).or_fail();
  EXPECT_TRUE(ticked) << flooded.error().message();
}

TASK_TEST(a_full_queue, holds_up_senders_in_order_and_a_cancelled_one_sends_nothing) {
  udp::socket server = bound();
  udp::socket client = connected_to(server, {.output_limit = 1});
  kernel_is_full = true;
  co_await client.send("").or_fail();
  EXPECT_EQ((co_await within(2ms, client.send("cancelled"))).error(), errc::timed_out);
  EXPECT_EQ((co_await within(2ms, client.flush())).error(), errc::timed_out);
  co_await together([&] { return client.send("second"); }, [&] { return client.send("third"); },
                    [] { kernel_is_full = false; })
      .or_fail();
  co_await expect_texts(server, {"", "second", "third"}).or_fail();
}

TASK_TEST(a_cancelled_receive, loses_nothing) {
  udp::socket server = bound();
  udp::socket client = connected_to(server);
  for (int i = 0; i != 200; ++i) {
    co_await client.send(std::to_string(i)).or_fail();
    result<udp::datagram> arrived = co_await within((i % 20) * 1us, server.receive());
    if (!arrived) arrived = co_await cancel_once_waiting(server.receive());
    if (!arrived) arrived = co_await server.receive();
    EXPECT_EQ(arrived.value().data.text(), std::to_string(i));
  }
}

TASK_TEST(a_bad_destination, is_dropped_and_the_rest_leave) {
  udp::socket server = bound();
  udp::socket client = bound();
  // The kernel refuses a broadcast from a socket that has not asked for them.
  const address refused = address::ipv4({127, 255, 255, 255}, server.local_address().port());
  for (const char* text : {"one", "two"}) {
    co_await client.send("lost", refused).or_fail();
    co_await client.send(text, server.local_address()).or_fail();
  }
  const error dropped = (co_await client.flush()).error();
  EXPECT_EQ(dropped.message(), "sending to " + refused.to_string() + ": Permission denied");
  EXPECT_EQ(count_of(shard_counter::datagram_drops), 2U);
  EXPECT_TRUE(co_await client.flush());
  co_await expect_texts(server, {"one", "two"}).or_fail();
}

TASK_TEST(a_connected_socket, hears_that_nobody_listens) {
  const udp::socket elsewhere = bound();
  const udp::socket deaf = connected_to(elsewhere);
  udp::socket client = connected_to(deaf);
  co_await client.send("anyone?").or_fail();
  EXPECT_EQ((co_await client.receive()).error(), std::errc::connection_refused);
  // Here it is a send that the kernel tells.
  for (int i = 0; i != 2; ++i) {
    co_await client.send("anyone?").or_fail();
    co_await client.flush().or_fail();
  }
  EXPECT_EQ(count_of(shard_counter::datagrams_sent), 3U);
  EXPECT_EQ((co_await client.receive()).error(), std::errc::connection_refused);
}

TASK_TEST(closing, sends_the_queue_wakes_a_receiver_and_frees_the_port) {
  udp::socket server = bound();
  udp::socket client = connected_to(server);
  co_await client.send("last words").or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await client.receive()).error(), errc::closed); },
      [&] { return client.close(); })
      .or_fail();
  EXPECT_TRUE(udp::bind(client.local_address()));
  EXPECT_EQ((co_await client.send("more")).error(), errc::closed);
  co_await expect_texts(server, {"last words"}).or_fail();
}

TASK_TEST(destroying, sends_what_it_can_and_leaks_no_descriptor) {
  udp::socket server = bound();
  const auto before = open_descriptors();
  for (const bool full : {true, false}) {
    kernel_is_full = full;
    udp::socket client = connected_to(server);
    EXPECT_EQ((co_await within(1ms, client.receive())).error(), errc::timed_out);
    co_await client.send(full ? "dropped" : "sent").or_fail();
    if (full) co_await yield().or_fail();
  }
  co_await expect_texts(server, {"sent"}).or_fail();
  EXPECT_EQ(count_of(shard_counter::datagram_drops), 1U);
  co_await until([&] { return open_descriptors() == before; }).or_fail();
}

/// Runs `client(address, task_group&)` against a server, which cancelling the group drains.
template <class Client>
task<> with_server(udp::handler serve_one, udp::options settings, Client client) {
  udp::socket first = bound("127.0.0.1:0", settings);
  const address where = first.local_address();
  std::optional<result<>> outcome;
  co_await with_group([&](task_group& server) -> task<> {
    server.spawn([&] { return udp::serve(std::move(first), serve_one); });
    co_await yield().or_fail();
    outcome = co_await shielded(within(patience, client(where, server)));
    server.cancel();
  }).or_fail();
  EXPECT_TRUE(udp::bind(where)) << "the port is still held";
  co_await std::move(outcome).value_or(errc::failed).or_fail();
}

task<> echo(udp::socket& socket, udp::datagram asked) {
  co_await socket.send(std::move(asked)).or_fail();
}

TASK_TEST(a_server, answers_on_every_shard_and_shares_its_port_with_no_other) {
  const auto say_shard = [](udp::socket& socket, udp::datagram asked) {
    asked.data = buffer(std::to_string(this_shard()));
    return echo(socket, std::move(asked));
  };
  co_await with_server(say_shard, {}, [](address where, task_group&) -> task<> {
    EXPECT_EQ((co_await udp::serve(where, echo)).error(), std::errc::address_in_use);
    std::set<std::string> shards;
    for (int i = 0; i != 200 && shards.size() != shard_count(); ++i) {
      udp::socket client = udp::connect(where).value();
      co_await client.send("").or_fail();
      shards.insert(co_await next_text(client).or_fail());
    }
    EXPECT_EQ(shards.size(), shard_count());
  }).or_fail();
}

TASK_TEST(a_server, outlives_handlers_that_fail_or_throw) {
  const auto fickle = [](udp::socket& socket, udp::datagram asked) {
    if (asked.data.text() == "throw") throw std::runtime_error("as asked");
    if (asked.data.text() == "fail") asked.peer = {};
    return echo(socket, std::move(asked));
  };
  co_await with_server(fickle, {.max_handlers = 1}, [](address where, task_group&) -> task<> {
    udp::socket client = udp::connect(where).value();
    for (const char* text : {"throw", "fail", "echo"}) co_await client.send(text).or_fail();
    co_await expect_texts(client, {"echo"}).or_fail();
  }).or_fail();
}

TASK_TEST(a_server, runs_no_more_handlers_than_its_limit) {
  std::atomic<int> running = 0;
  const auto slow = [&](udp::socket& socket, udp::datagram asked) -> task<> {
    EXPECT_LE(++running, 3);
    co_await sleep_for(1ms).or_fail();
    --running;
    co_await socket.send(std::move(asked)).or_fail();
  };
  co_await with_server(slow, {.max_handlers = 3}, [](address where, task_group&) -> task<> {
    udp::socket client = udp::connect(where).value();
    for (int i = 0; i != 20; ++i) co_await client.send("x").or_fail();
    co_await expect_texts(client, std::vector<std::string>(20, "x")).or_fail();
  }).or_fail();
}

TASK_TEST(a_draining_server, lets_a_handler_answer) {
  std::atomic<bool> began = false;
  std::atomic<bool> draining = false;
  const auto late = [&](udp::socket& socket, udp::datagram asked) -> task<> {
    began = true;
    co_await until([&] { return draining.load(); }).or_fail();
    co_await socket.send(std::move(asked)).or_fail();
  };
  co_await with_server(late, {}, [&](address where, task_group& server) -> task<> {
    udp::socket client = udp::connect(where).value();
    co_await client.send("in time").or_fail();
    co_await until([&] { return began.load(); }).or_fail();
    server.cancel();
    EXPECT_EQ((co_await within(20ms, client.receive())).error(), errc::timed_out);
    draining = true;
    co_await expect_texts(client, {"in time"}).or_fail();
  }).or_fail();
}

TASK_TEST(a_draining_server, cuts_off_a_handler_at_its_own_timeout) {
  std::atomic<bool> began = false;
  std::atomic<bool> cut_off = false;
  const auto endless = [&](udp::socket&, udp::datagram) -> task<> {
    began = true;
    cut_off = (co_await sleep_for(patience)).error() == errc::cancelled;
  };
  const auto visit = [&](address where, task_group& server) -> task<> {
    udp::socket client = udp::connect(where).value();
    co_await client.send("").or_fail();
    co_await until([&] { return began.load(); }).or_fail();
    server.cancel();
    // Less than the default, which must not be what ends it.
    EXPECT_TRUE(co_await within(20s, until([&] { return cut_off.load(); })));
  };
  co_await with_server(endless, {.drain_timeout = 5ms}, visit).or_fail();
}

}  // namespace
}  // namespace pinshard::test
