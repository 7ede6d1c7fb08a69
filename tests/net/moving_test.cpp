// Connections that move between shards: their bytes, their count, and when they move at all.
#include "../../net/src/tcp/stream.hpp"
#include "server_test.hpp"

#include <vector>

namespace pinshard::test {
namespace {

/// As offer_move(), without waiting for an imbalance.
result<> change_shard(tcp::connection& peer) {
  if (stream_of(peer).leave_for(1 - this_shard())) return errc::moved;
  return {};
}

task<> restless_echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    co_await peer.write(std::move(data)).or_fail();
    co_await change_shard(peer).or_fail();
  }
}

task<> expect_nothing_queued() {
  return on_every_shard(
      [] { return until([] { return detail::shard::current().queue_memory().used() == 0; }); });
}

#define MOVING_TEST(suite, name)                                      \
  task<> suite##_##name();                                            \
  TEST(suite##_over_tls, name) {                                      \
    over({.tls = true}, [] { run_tcp_test(suite##_##name, tuned); }); \
  }                                                                   \
  ALSO_OVER_A_UNIX_SOCKET(suite, name)                                \
  KERNEL_TCP_TEST(suite, name)

task<> stream_through(address server, unsigned seed) {
  const std::string text = random_text(600'000, seed);
  tcp::connection client = co_await dial(server, narrow).or_fail();
  co_await together(
      [&]() -> task<> {
        for (std::size_t at = 0; at < text.size(); at += 7001) {
          co_await client.write(std::string_view(text).substr(at, 7001)).or_fail();
        }
        co_await client.close_write().or_fail();
      },
      [&]() -> task<> {
        // So that there is unsent output and unread input to take along.
        co_await sleep_for(20ms).or_fail();
        EXPECT_TRUE(co_await read_text(client).or_fail() == text);
      })
      .or_fail();
}

MOVING_TEST(a_moving_connection, keeps_every_byte_in_order_both_ways) {
  co_await with_server(restless_echo, narrow, [](running_server& server) {
    return with_group([&server](task_group& clients) {
      for (unsigned seed = 0; seed < 4; ++seed) clients.spawn(stream_through, server.local, seed);
    });
  }).or_fail();
  EXPECT_GT(total_of(shard_counter::moves_in), 4 * 8);
  EXPECT_EQ(total_of(shard_counter::moves_in), total_of(shard_counter::moves_out));
  EXPECT_EQ(total_of(shard_counter::connections_opened), 2 * 4);
  co_await expect_nothing_queued().or_fail();
}

KERNEL_TCP_TEST(a_moving_connection, takes_one_place_at_the_limit_and_frees_it_when_it_ends) {
  return with_server(restless_echo, {.max_connections = 1}, [](running_server& server) -> task<> {
    tcp::connection first = co_await tcp::connect(server.local).or_fail();
    tcp::connection second = co_await tcp::connect(server.local).or_fail();
    for (int i = 0; i < 101; ++i) co_await expect_echo(first, std::to_string(i)).or_fail();
    EXPECT_GE(total_of(shard_counter::moves_in), 100);
    EXPECT_EQ(total_of(shard_counter::accepts), 1);
    co_await first.close().or_fail();
    co_await expect_echo(second).or_fail();
  });
}

MOVING_TEST(a_moving_connection, takes_along_its_idle_timeout) {
  const auto impatient = [](tcp::connection& peer) -> task<> {
    if (this_shard() == 0) {
      co_await peer.write("?").or_fail();
      (void)co_await peer.read().or_fail();  // which shows that it is owed nothing more
      peer.set_idle_timeout(10ms);
      co_await change_shard(peer).or_fail();
    }
    const error failure = (co_await peer.read()).error();
    co_await peer.write(failure.message() + " on " + std::to_string(this_shard())).or_fail();
  };
  return with_server(impatient, {}, [](running_server& server) -> task<> {
    tcp::connection client = co_await dial(server.local).or_fail();
    co_await client.write(co_await client.read().or_fail()).or_fail();
    EXPECT_EQ(co_await read_text(client).or_fail(), "reading: timed out on 1");
  });
}

MOVING_TEST(a_moving_connection, may_be_reset_at_any_moment) {
  return with_server(restless_echo, {}, [](running_server& server) -> task<> {
    for (int turns = 0; turns < 60; ++turns) {
      tcp::connection client = co_await dial(server.local).or_fail();
      co_await client.write(std::string(100'000, 'x')).or_fail();
      for (int i = 0; i < turns % 20; ++i) co_await call_on(1, [] {}).or_fail();
      client.abort();
    }
    co_await until([] { return total_of(shard_counter::connections_closed) == 120; }).or_fail();
    EXPECT_EQ(total_of(shard_counter::connections_opened), 120);
    co_await expect_nothing_queued().or_fail();
  });
}

/// Moves at every chance, and replies only once the server drains.
task<> wander_until_drained(tcp::connection& peer) {
  if (!peer.draining()) co_await change_shard(peer).or_fail();
  co_await peer.write(co_await peer.read().or_fail()).or_fail();
}

MOVING_TEST(a_server_that_stops, drains_connections_that_are_between_two_shards) {
  constexpr std::size_t count = 32;
  const auto stop_under_them = [](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    const std::uint64_t moves = total_of(shard_counter::moves_in);
    for (std::size_t i = 0; i < count; ++i) {
      clients.push_back(co_await dial(server.local).or_fail());
      co_await clients.back().write(std::to_string(i)).or_fail();
    }
    co_await until([=] {
      return total_of(shard_counter::moves_in) > moves + (4 * count);
    }).or_fail();
    server.stop();
    for (std::size_t i = 0; i < count; ++i) {
      EXPECT_EQ(co_await read_text(clients[i]).or_fail(), std::to_string(i));
    }
  };
  for (int round = 0; round < 5; ++round) {
    co_await with_server(wander_until_drained, {.drain_timeout = forever}, stop_under_them)
        .or_fail();
  }
  co_await until([] {
    return total_of(shard_counter::connections_closed) == 10 * count;
  }).or_fail();
  EXPECT_EQ(total_of(shard_counter::connections_opened), 10 * count);
}

KERNEL_TCP_TEST(a_server_that_stops, leaves_no_socket_open_if_its_time_ends_during_a_move) {
  std::vector<tcp::connection> clients;
  const auto stop_under_them = [&](running_server& server) -> task<> {
    for (int i = 0; i < 32; ++i) clients.push_back(co_await tcp::connect(server.local).or_fail());
    co_await until([] { return total_of(shard_counter::moves_in) > 200; }).or_fail();
  };
  co_await with_server(wander_until_drained, {.drain_timeout = 0s}, stop_under_them).or_fail();
  for (tcp::connection& client : clients) {
    const result<buffer> end = co_await client.read();
    EXPECT_TRUE(end ? end->empty() : end.error() == std::errc::connection_reset);
  }
}

TASK_TEST(a_connection, stays_while_a_reader_holds_some_of_its_bytes) {
  const auto line_by_line = [](tcp::connection& peer) -> task<> {
    for (tcp::reader lines(peer);;) {
      const buffer line = co_await lines.read_until("\n").or_fail();
      if (line.empty()) co_return;
      co_await peer.write(std::to_string(this_shard())).or_fail();
      co_await change_shard(peer).or_fail();
    }
  };
  return with_server(line_by_line, {}, [](running_server& server) -> task<> {
    tcp::connection client = co_await tcp::connect(server.local).or_fail();
    co_await client.write("a\nb\nc\n").or_fail();
    EXPECT_EQ(co_await read_text(client, 3).or_fail(), "000");
    co_await client.write("d\n").or_fail();
    EXPECT_EQ(co_await read_text(client, 1).or_fail(), "1");
  });
}

task<> expect_no_move(tcp::options settings) {
  co_await with_server(restless_echo, settings, [](running_server& server) -> task<> {
    tcp::connection client = co_await tcp::connect(server.local).or_fail();
    for (int i = 0; i < 3; ++i) co_await expect_echo(client).or_fail();
  }).or_fail();
  EXPECT_EQ(total_of(shard_counter::moves_out), 0);
}

TASK_TEST(a_connection, stays_if_rebalancing_is_off) {
  return expect_no_move({.rebalance = false});
}

TEST(a_connection, stays_on_the_native_stack) {
  run_native_test([] { return expect_no_move({}); });
}

TASK_TEST(a_handler, that_makes_up_a_move_has_only_failed) {
  const auto pretend = [](tcp::connection& peer) -> task<> {
    co_await peer.write("once").or_fail();
    co_await fail(errc::moved);
  };
  set_log_level(log_level::off);
  return with_server(pretend, {}, [](running_server& server) -> task<> {
    tcp::connection client = co_await tcp::connect(server.local).or_fail();
    EXPECT_EQ(co_await read_text(client).or_fail(), "once");
  });
}

// The rest leave it to the balancer.

/// Echoes lines, each at a cost, and keeps the reader's bytes when it moves.
task<> costly_lines(tcp::connection& peer) {
  for (tcp::reader lines(peer);;) {
    buffer line = co_await lines.read_until("\n").or_fail();
    if (line.empty()) co_return;
    for (const time_point end = now() + 300us; now() < end;) continue;
    co_await peer.write(std::move(line)).or_fail();
    co_await lines.offer_move().or_fail();
  }
}

/// Keeps far more lines on their way than a turn takes, so the server never waits for the client.
task<> keep_busy(tcp::connection& client, const std::function<bool()>& enough) {
  constexpr unsigned ahead = 200;
  tcp::reader replies(client);
  unsigned sent = 0;
  for (unsigned checked = 0; checked != sent || !enough(); ++checked) {
    while (sent < checked + ahead && (sent == checked || !enough())) {
      co_await client.write(std::to_string(sent++) + "\n").or_fail();
    }
    const buffer reply = co_await replies.read_until("\n").or_fail();
    EXPECT_EQ(reply.text(), std::to_string(checked) + "\n");
  }
}

/// Drives `busy` connections that all begin on shard 1.
task<> skew(std::size_t busy, std::function<bool()> enough) {
  set_log_level(log_level::off);
  co_await with_server(costly_lines, {}, [&](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    clients.reserve(2 * busy);
    for (std::size_t i = 0; i < 2 * busy; ++i) {
      clients.push_back(co_await tcp::connect(server.local).or_fail());
    }
    co_await with_group([&](task_group& all) {
      for (std::size_t i = 1; i < clients.size(); i += 2) {
        all.spawn([&, i] { return keep_busy(clients[i], enough); });
      }
    }).or_fail();
  }).or_fail();
}

TASK_TEST(a_shard_that_stays_busy, gives_some_of_its_connections_to_one_that_is_not) {
  co_await skew(4, [] { return count_of(shard_counter::moves_in) != 0; }).or_fail();
  EXPECT_GE(counters_of(1)[shard_counter::moves_out], 1);
  EXPECT_LE(counters_of(1)[shard_counter::moves_out], 3);
}

TASK_TEST(a_shard_that_stays_busy, keeps_a_connection_that_is_all_of_its_load) {
  co_await skew(1, [end = now() + 1s] { return now() >= end; }).or_fail();
  EXPECT_EQ(total_of(shard_counter::moves_out), 0);
}

}  // namespace
}  // namespace pinshard::test
