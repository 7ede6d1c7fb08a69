// Reading and writing: order, batching, back-pressure, cancellation and timeouts.
#include "tcp_test.hpp"

#include <deque>
#include <thread>
#include <vector>

namespace pinshard::test {
namespace {

STREAM_TEST(a_connection, carries_megabytes_both_ways_in_pieces_of_every_size) {
  connected_pair pair = co_await connect_pair().or_fail();
  const std::string text = random_text(6'000'000);
  co_await together(
      [&]() -> task<> {
        co_await echo(pair.server).or_fail();
        co_await pair.server.close().or_fail();
      },
      [&]() -> task<> {
        for (std::size_t at = 0, bits = 0; at < text.size(); bits = (bits + 7) % 20) {
          const std::string_view piece = std::string_view(text).substr(at, (1U << bits) - 1);
          co_await pair.client.write(piece).or_fail();
          at += piece.size();
        }
        co_await pair.client.close_write().or_fail();
      },
      [&]() -> task<> { EXPECT_TRUE(co_await read_text(pair.client).or_fail() == text); })
      .or_fail();
}

STREAM_TEST(a_connection, works_with_queues_of_one_byte) {
  const tcp::options tiny{.input_limit = 1, .output_limit = 1};
  connected_pair pair = co_await connect_pair(tiny, tiny).or_fail();
  co_await together([&] { return echo(pair.server); },
                    [&]() -> task<> {
                      co_await expect_echo(pair.client, random_text(300'000)).or_fail();
                      co_await pair.client.close().or_fail();
                    })
      .or_fail();
}

STREAM_TEST(a_connection, sends_all_that_was_written_in_a_turn_at_once) {
  connected_pair pair = co_await connect_pair().or_fail();
  const std::uint64_t sends = count_of(shard_counter::sends);
  std::string expected;
  for (unsigned i = 0; i < 50; ++i) {
    const std::string piece = random_text(i % 10 == 0 ? 2000 : 10, i);
    co_await pair.client.write(piece).or_fail();
    expected += piece;
  }
  EXPECT_TRUE(co_await read_text(pair.server, expected.size()).or_fail() == expected);
  EXPECT_EQ(count_of(shard_counter::sends) - sends, 1U);
}

TASK_TEST(a_busy_shard, enters_the_kernel_at_most_once_a_turn) {
  connected_pair pair = co_await connect_pair().or_fail();
  const std::uint64_t entries = count_of(shard_counter::kernel_entries);
  const std::uint64_t turns = count_of(shard_counter::turns);
  co_await together([&] { return echo(pair.server); },
                    [&]() -> task<> {
                      for (int i = 0; i < 500; ++i) co_await expect_echo(pair.client).or_fail();
                      co_await pair.client.close().or_fail();
                    })
      .or_fail();
  EXPECT_LE(count_of(shard_counter::kernel_entries) - entries,
            count_of(shard_counter::turns) - turns);
}

TCP_TEST(a_connection, knows_both_its_addresses) {
  connected_pair pair = co_await connect_pair({.source = also_here()}).or_fail();
  EXPECT_EQ(*pair.client.local_address(), *pair.server.peer_address());
  EXPECT_EQ(*pair.client.peer_address(), *pair.server.local_address());
  EXPECT_EQ(pair.server.peer_address()->with_port(0), also_here());
}

STREAM_TEST(a_peer_that_is_not_read, is_held_back_and_loses_nothing) {
  connected_pair pair = co_await connect_pair(narrow, narrow).or_fail();
  const std::string written = co_await write_until_stuck(pair.client).or_fail();
  // Two queues of 256 KiB, the kernel's buffers, and what is received before a pause takes hold.
  EXPECT_LT(written.size(), 1'500'000U);
  co_await until([] { return count_of(shard_counter::read_pauses) != 0; }).or_fail();

  connected_pair bystanders = co_await connect_pair().or_fail();
  co_await bystanders.client.write("still here").or_fail();
  EXPECT_EQ(co_await read_text(bystanders.server, 10).or_fail(), "still here");

  // The write that timed out must have queued nothing.
  co_await together([&] { return pair.client.close(); },
                    [&]() -> task<> { EXPECT_TRUE(*co_await read_text(pair.server) == written); })
      .or_fail();
}

STREAM_TEST(writers_that_wait, are_served_whole_and_in_order) {
  connected_pair pair = co_await connect_pair({.output_limit = 1000}).or_fail();
  std::string expected;
  co_await with_group([&](task_group& all) -> task<> {
    for (unsigned i = 0; i < 100; ++i) {
      expected += random_text(5000, i);
      all.spawn([&, i] { return pair.client.write(random_text(5000, i)); });
      if (i == 50) all.spawn([&] { return pair.client.flush(); });
    }
    EXPECT_TRUE(co_await read_text(pair.server, expected.size()).or_fail() == expected);
  }).or_fail();
  EXPECT_GT(count_of(shard_counter::write_waits), 0U);
}

STREAM_TEST(a_flush, ends_when_the_kernel_has_everything) {
  connected_pair pair = co_await connect_pair(narrow, narrow).or_fail();
  const std::string text = random_text(3'000'000);
  co_await pair.client.write(text).or_fail();
  EXPECT_EQ((co_await within(20ms, pair.client.flush())).error(), errc::timed_out);
  co_await together(
      [&]() -> task<> {
        co_await pair.client.flush().or_fail();
        const std::uint64_t framing = carrier_under_test.tls ? text.size() / 100 : 0;
        EXPECT_GE(count_of(shard_counter::bytes_sent), text.size());
        EXPECT_LE(count_of(shard_counter::bytes_sent), text.size() + framing);
      },
      [&]() -> task<> { EXPECT_TRUE(*co_await read_text(pair.server, text.size()) == text); })
      .or_fail();
}

STREAM_TEST(data_that_races_a_timeout, goes_to_that_read_or_the_next) {
  connected_pair pair = co_await connect_pair().or_fail();
  const std::string text = random_text(2000);
  std::string received;
  int timeouts = 0;
  const auto briefly = [] { return duration(random_bits() % 60'000); };
  co_await together(
      [&]() -> task<> {
        for (std::size_t sent = 0; sent != text.size(); ++sent) {
          // Where a turn outlasts these times the data always wins, unless it now and then waits.
          const int wanted = sent % 100 == 0 ? timeouts + 1 : 0;
          while (timeouts < wanted) co_await sleep_for(briefly()).or_fail();
          co_await pair.client.write(std::string_view(&text[sent], 1)).or_fail();
          co_await sleep_for(briefly()).or_fail();
        }
      },
      [&]() -> task<> {
        while (received.size() < text.size()) {
          result<buffer> data = co_await within(briefly(), pair.server.read());
          if (data.error() == errc::timed_out) {
            ++timeouts;
          } else {
            received += (co_await std::move(data).or_fail()).text();
          }
        }
      })
      .or_fail();
  EXPECT_TRUE(received == text);
  EXPECT_GE(timeouts, 20);
}

STREAM_TEST(data_that_came_in_time, beats_a_deadline_that_is_noticed_with_it) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await within(1ms, pair.server.read()))->text(), "x"); },
      [&]() -> task<> {
        co_await pair.client.write("x").or_fail();
        std::this_thread::sleep_for(3ms);
      })
      .or_fail();
}

BRIEF_STREAM_TEST(data_that_came_during_a_stall, beats_the_deadlines_that_passed_in_it) {
  std::deque<connected_pair> pairs;
  for (int i = 0; i < 100; ++i) pairs.push_back(co_await connect_pair().or_fail());
  int in_time = 0;
  co_await with_group([&](task_group& all) {
    for (connected_pair& pair : pairs) {
      all.spawn([&]() -> task<> {
        co_await pair.client.write("x").or_fail();
        if (co_await within(1ms, pair.server.read())) ++in_time;
      });
    }
    all.spawn([] { std::this_thread::sleep_for(20ms); });
  }).or_fail();
  EXPECT_EQ(in_time, 100);
}

STREAM_TEST(a_read_in_a_cancelled_scope, leaves_queued_bytes_for_the_next) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await write_and_see_arrive(pair.client, "kept").or_fail();
  const result<buffer> refused = co_await cancel_once_waiting([&]() -> task<buffer> {
    (void)co_await sleep_for(forever);
    co_return co_await pair.server.read();
  });
  EXPECT_EQ(refused.error(), errc::cancelled);
  EXPECT_EQ((co_await pair.server.read())->text(), "kept");
}

RESETTING_STREAM_TEST(a_reset, is_seen_at_once_by_a_read_that_races_a_timer) {
  connected_pair pair = co_await connect_pair().or_fail();
  pair.client.abort();
  const error failure = (co_await within(1h, pair.server.read())).error();
  EXPECT_EQ(failure.message(), "reading: Connection reset by peer");
  EXPECT_EQ((co_await pair.server.write("x")).error(), std::errc::connection_reset);
}

TCP_TEST(many_connections, all_get_through_when_they_speak_at_once_and_keep_their_buffers) {
  std::deque<connected_pair> pairs;
  for (int i = 0; i < 200; ++i) pairs.push_back(co_await connect_pair().or_fail());
  std::vector<buffer> kept;
  co_await with_group([&](task_group& all) {
    for (unsigned i = 0; i < pairs.size(); ++i) {
      all.spawn([&, i]() -> task<> {
        std::string text;
        while (text.size() < 50'000) {
          text += kept.emplace_back(co_await pairs[i].server.read().or_fail()).text();
        }
        EXPECT_TRUE(text == random_text(50'000, i));
      });
    }
    // One task for all, since a turn that grows long ends between tasks and would spread them out.
    all.spawn([&]() -> task<> {
      for (unsigned i = 0; i < pairs.size(); ++i) {
        co_await pairs[i].client.write(random_text(50'000, i)).or_fail();
      }
    });
  }).or_fail();
  // The shared buffers were put to the test. epoll has none that could run out.
  if (running_native_network()) {
    EXPECT_GT(count_of(shard_counter::packets_lent), 0U);
  } else {
    EXPECT_EQ(count_of(shard_counter::receive_shortages) == 0, on_epoll());
  }
}

STREAM_TEST(a_socket_that_is_always_ready, leaves_timers_and_other_sockets_their_turn) {
  connected_pair busy = co_await connect_pair().or_fail();
  connected_pair quiet = co_await connect_pair().or_fail();
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> {
      for (const std::string piece(4000, 'x');;) co_await busy.client.write(piece).or_fail();
    });
    all.spawn([&]() -> task<> {
      for (;;) (void)co_await busy.server.read().or_fail();
    });
    all.spawn([&] { return echo(quiet.server); });
    co_await until([] { return count_of(shard_counter::bytes_received) > 2'000'000; }).or_fail();
    for (int i = 0; i < 10; ++i) co_await expect_echo(quiet.client).or_fail();
    all.cancel();
  }).or_fail();
}

TEST(a_connection, aborts_with_a_message_when_it_is_misused) {
  const auto two_readers = []() -> task<> {
    connected_pair pair = co_await connect_pair().or_fail();
    const auto read = [&]() -> task<> { (void)co_await pair.client.read(); };
    co_await together(read, read).or_fail();
  };
  const auto wrong_shard = []() -> task<> {
    connected_pair pair = co_await connect_pair().or_fail();
    co_await call_on(1, [&] { return pair.client.write("x"); }).or_fail();
  };
  const auto outlive_the_runtime = [] {
    runtime shards = start_runtime({.shards = 1}).value();
    const auto escaped = shards.run([] { return connect_pair(); });
    shards.stop();
  };
  EXPECT_DEATH(run_task(two_readers), "two tasks are reading");
  EXPECT_DEATH(run_task(wrong_shard), "off the shard that it belongs to");
  EXPECT_DEATH(outlive_the_runtime(), "outlived its runtime");
}

}  // namespace
}  // namespace pinshard::test
