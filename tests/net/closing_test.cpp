// The ways in which a connection ends, and what each side is still owed.
#include "../support/process.hpp"
#include "tcp_test.hpp"

#include <atomic>
#include <future>

namespace pinshard::test {
namespace {

STREAM_TEST(a_half_close, ends_one_direction_and_leaves_the_other) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("question").or_fail();
  co_await pair.client.close_write().or_fail();
  EXPECT_EQ((co_await pair.client.write("more")).error(), errc::closed);
  EXPECT_EQ(*co_await read_text(pair.server), "question");
  EXPECT_TRUE((co_await pair.server.read())->empty());
  co_await pair.server.write("answer").or_fail();
  co_await pair.server.close().or_fail();
  EXPECT_EQ(*co_await read_text(pair.client), "answer");
}

STREAM_TEST(a_close, wakes_a_pending_read_and_shows_the_peer_the_end) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await pair.server.read()).error(), errc::closed); },
      [&] { return pair.server.close(); })
      .or_fail();
  EXPECT_EQ(*co_await read_text(pair.client), "");
  EXPECT_TRUE(co_await pair.server.close());
}

STREAM_TEST(destroying_a_connection, wakes_its_reader_and_delivers_what_its_writers_had) {
  connected_pair pair = co_await connect_pair(narrow, narrow).or_fail();
  const std::string text = random_text(2'000'000);
  co_await pair.server.write(text).or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await pair.server.read()).error(), errc::closed); },
      [&] { return pair.server.write("and this"); },
      [&] { const tcp::connection doomed = std::move(pair.server); })
      .or_fail();
  EXPECT_TRUE(*co_await read_text(pair.client) == text + "and this");
}

STREAM_TEST(a_close_with_input_unread, still_delivers_all_to_a_peer_that_keeps_talking) {
  connected_pair pair =
      co_await connect_pair({.kernel_receive_buffer = 65'536, .input_limit = 1000}).or_fail();
  const std::string reply = random_text(1'000'000);
  co_await pair.client.write("never read").or_fail();
  co_await pair.server.write(reply).or_fail();
  {
    const tcp::connection doomed = std::move(pair.server);
  }

  std::string received;
  for (bool ended = false; !ended;) {
    co_await pair.client.write("chatter").or_fail();
    co_await sleep_for(200us).or_fail();
    const buffer data = co_await pair.client.read().or_fail();
    received += data.text();
    ended = data.empty();
  }
  EXPECT_TRUE(received == reply);
}

BRIEF_STREAM_TEST(a_closed_connection, lets_go_of_its_socket_though_the_peer_never_closes) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.server.close().or_fail();
  co_await until_open_here(1).or_fail();
  EXPECT_EQ(pair.server.peer_address().error(), errc::closed);
}

RESETTING_STREAM_TEST(bytes_that_came_before_a_reset, are_read_before_it) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("last words").or_fail();
  co_await pair.client.flush().or_fail();
  pair.client.abort();
  co_await until_open_here(1).or_fail();
  (void)co_await pair.server.write("too late");
  EXPECT_EQ(*co_await read_text(pair.server, 10), "last words");
  EXPECT_EQ((co_await pair.server.read()).error(), std::errc::connection_reset);
  EXPECT_EQ(pair.server.peer_address()->with_port(0), here());
}

RESETTING_STREAM_TEST(a_connection_that_has_sent_often,
                      still_ends_when_it_is_aborted_beside_a_stalled_one) {
  const auto send_often = [](connected_pair& pair) -> task<> {
    for (int i = 0; i < 20; ++i) {
      co_await pair.client.write("x").or_fail();
      EXPECT_EQ(*co_await read_text(pair.server, 1), "x");
    }
  };
  connected_pair stalled = co_await connect_pair(narrow, narrow).or_fail();
  co_await send_often(stalled).or_fail();
  (void)co_await write_until_stuck(stalled.client).or_fail();
  for (int round = 0; round < 3; ++round) {
    connected_pair pair = co_await connect_pair().or_fail();
    co_await send_often(pair).or_fail();
    pair.client.abort();
    EXPECT_EQ((co_await pair.server.read()).error(), std::errc::connection_reset);
  }
}

STREAM_TEST(a_reset, fails_the_writers_that_wait) {
  connected_pair pair = co_await connect_pair(narrow, narrow).or_fail();
  co_await pair.client.write(random_text(3'000'000)).or_fail();
  const auto expect_reset = [](auto wait) -> task<> {
    const error failure = (co_await std::move(wait)).error();
    EXPECT_TRUE(failure == std::errc::connection_reset || failure == std::errc::broken_pipe)
        << failure.message();
  };
  co_await together([&] { return expect_reset(pair.client.write("x")); },
                    [&] { return expect_reset(pair.client.flush()); }, [&] { pair.server.abort(); })
      .or_fail();
  co_await expect_reset(pair.client.close()).or_fail();
}

STREAM_TEST(cancelling_pending_reads_writes_and_closes, leaks_no_descriptor) {
  const auto before = open_descriptors();
  for (int round = 0; round < 20; ++round) {
    connected_pair pair = co_await connect_pair(narrow, narrow).or_fail();
    co_await pair.client.write(buffer::uninitialized(0)).or_fail();
    co_await pair.client.write(std::string(2'000'000, 'x')).or_fail();
    EXPECT_EQ((co_await cancel_once_waiting(pair.client.read())).error(), errc::cancelled);
    EXPECT_EQ((co_await cancel_once_waiting(pair.client.write("x"))).error(), errc::cancelled);
    EXPECT_EQ((co_await cancel_once_waiting(pair.client.close())).error(), errc::cancelled);
    if (round % 2 == 0) pair.client.abort();
  }
  co_await until_open_here(0).or_fail();
  EXPECT_EQ(open_descriptors(), before);
}

STREAM_TEST(an_idle_timeout, fails_the_read_and_still_lets_a_goodbye_out) {
  const time_point before = now();
  connected_pair pair = co_await connect_pair({}, {.idle_timeout = 20ms}).or_fail();
  EXPECT_EQ((co_await pair.server.read()).error(), errc::timed_out);
  EXPECT_GE(now() - before, 20ms);
  pair.server.set_idle_timeout(forever);
  co_await pair.server.write("bye").or_fail();
  co_await pair.server.close().or_fail();
  EXPECT_EQ(*co_await read_text(pair.client), "bye");
}

STREAM_TEST(an_idle_timeout, spares_a_connection_that_is_not_waiting_on_its_peer) {
  connected_pair pair = co_await connect_pair({}, {.idle_timeout = 5ms}).or_fail();
  co_await sleep_for(30ms).or_fail();
  co_await write_and_see_arrive(pair.client, "late").or_fail();
  EXPECT_EQ(*co_await read_text(pair.server, 4), "late");
  EXPECT_EQ(count_of(shard_counter::idle_timeouts), 0U);
}

BRIEF_STREAM_TEST(an_idle_timeout, counts_from_the_last_traffic) {
  connected_pair pair = co_await connect_pair({}, {.idle_timeout = 100ms}).or_fail();
  co_await sleep_for(60ms).or_fail();
  const time_point last_traffic = now();
  co_await write_and_see_arrive(pair.client, "x").or_fail();
  EXPECT_EQ((co_await read_text(pair.server)).error(), errc::timed_out);
  EXPECT_GE(now() - last_traffic, 100ms);
}

BRIEF_TCP_TEST(an_idle_timeout, dates_input_by_its_arrival_and_not_by_the_shards_last_wake_up) {
  tcp::listener listener = co_await tcp::listen(here(), {.idle_timeout = forever}).or_fail();
  std::atomic<time_point> spoke_at;
  const auto speak_once = [&, server = listener.local_address()]() -> task<> {
    tcp::connection client = co_await tcp::connect(server).or_fail();
    co_await sleep_for(100ms).or_fail();
    spoke_at = now();
    co_await client.write("x").or_fail();
    (void)co_await client.read();
  };
  co_await together([&] { return call_on(1, speak_once); },
                    [&]() -> task<> {
                      tcp::connection peer = co_await listener.accept().or_fail();
                      peer.set_idle_timeout(300ms);
                      // On a machine so busy that the client is late, there is nothing to compare.
                      if (!co_await peer.read()) co_return;
                      EXPECT_EQ((co_await peer.read()).error(), errc::timed_out);
                      EXPECT_GE(now() - spoke_at.load(), 300ms);
                    })
      .or_fail();
}

RESETTING_STREAM_TEST(an_idle_timeout, resets_a_peer_that_takes_nothing) {
  tcp::options impatient = narrow;
  impatient.idle_timeout = 20ms;
  connected_pair pair = co_await connect_pair(narrow, impatient).or_fail();
  co_await pair.server.write(std::string(4'000'000, 'x')).or_fail();
  EXPECT_EQ((co_await pair.server.flush()).error(), errc::timed_out);
  EXPECT_EQ((co_await read_text(pair.client)).error(), std::errc::connection_reset);
}

/// One runtime writes and is stopped. Another reads only afterwards, or never.
task<std::string> read_from_a_stopping_runtime(const std::string& text, duration grace) {
  tcp::listener listener = co_await tcp::listen(any_port, narrow).or_fail();
  std::atomic<bool> written = false;
  auto stopped = std::async(std::launch::async, [&, peer = listener.local_address()] {
    runtime writer = start_runtime({.shards = 1}).value();
    EXPECT_TRUE(writer.run([&]() -> task<> {
      tcp::connection out = co_await tcp::connect(peer, narrow).or_fail();
      co_await out.write(text).or_fail();
    }));
    written = true;
    writer.stop(grace);
  });
  tcp::connection in = co_await listener.accept().or_fail();
  co_await until([&] { return written.load(); }).or_fail();
  if (grace != patience) stopped.wait();
  co_return co_await read_text(in);
}

TASK_TEST(a_stopping_runtime, delivers_what_closed_connections_still_owe) {
  const std::string text = random_text(4'000'000);
  EXPECT_TRUE(*co_await read_from_a_stopping_runtime(text, patience) == text);
}

TASK_TEST(a_stopping_runtime, resets_what_it_could_not_deliver_in_time) {
  const std::string text = random_text(4'000'000);
  EXPECT_EQ((co_await read_from_a_stopping_runtime(text, 20ms)).error(),
            std::errc::connection_reset);
}

}  // namespace
}  // namespace pinshard::test
