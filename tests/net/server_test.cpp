// Servers: the spread over shards, the limit, failing handlers and draining.
#include "server_test.hpp"

#include <array>
#include <atomic>
#include <stdexcept>
#include <vector>

namespace pinshard::test {
namespace {

task<> greet_with_shard(tcp::connection& peer) {
  co_await peer.write(std::to_string(this_shard())).or_fail();
  co_await echo(peer).or_fail();
}

KERNEL_TCP_TEST(a_server, spreads_connections_evenly_and_refills_a_shard_that_has_emptied) {
  return with_server(greet_with_shard, {}, [](running_server& server) -> task<> {
    std::array<std::vector<tcp::connection>, 2> by_shard;
    const auto add = [&](int count) -> task<> {
      for (int i = 0; i < count; ++i) {
        tcp::connection client = co_await tcp::connect(server.local).or_fail();
        by_shard.at(std::stoul(*co_await read_text(client, 1))).push_back(std::move(client));
      }
    };
    co_await add(40).or_fail();
    EXPECT_EQ(by_shard[0].size(), 20U);

    by_shard[1].clear();
    co_await until([] {
      return counters_of(1)[shard_counter::connections_closed] == 20;
    }).or_fail();
    // A session ends two turns after its socket does.
    for (int i = 0; i < 3; ++i) co_await call_on(1, [] {}).or_fail();
    co_await add(20).or_fail();
    EXPECT_EQ(by_shard[1].size(), 20U);
  });
}

KERNEL_TCP_TEST(a_server, gives_each_shard_its_own_copy_of_the_handler) {
  const auto count_visits = [visits = 0](tcp::connection& peer) mutable -> task<> {
    co_await peer.write(std::to_string(++visits)).or_fail();
    co_await echo(peer).or_fail();
  };
  return with_server(count_visits, {}, [](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    std::string counts;
    for (int i = 0; i < 4; ++i) {
      clients.push_back(co_await tcp::connect(server.local).or_fail());
      counts += *co_await read_text(clients.back(), 1);
    }
    EXPECT_EQ(counts, "1122");
  });
}

TCP_TEST(a_server, at_its_limit_accepts_one_more_for_each_that_leaves) {
  return with_server(echo, {.max_connections = 3}, [](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    clients.reserve(30);
    for (int i = 0; i < 30; ++i) clients.push_back(co_await tcp::connect(server.local).or_fail());
    for (std::size_t left = 0; left + 3 <= clients.size(); ++left) {
      co_await expect_echo(clients[left + 2]).or_fail();
      EXPECT_EQ(count_of(shard_counter::accepts), left + 3);
      co_await clients[left].close().or_fail();
    }
  });
}

TCP_TEST(a_server, changes_from_multishot_to_single_accepts_without_passing_its_limit) {
  const tcp::options settings{.backlog = 4, .max_connections = 20};
  return with_server(echo, settings, [](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    for (int i = 0; i < 23; ++i) {
      clients.push_back(co_await tcp::connect(server.local).or_fail());
      if (i < 20) co_await expect_echo(clients.back()).or_fail();
    }
    EXPECT_EQ((co_await within(20ms, expect_echo(clients.back()))).error(), errc::timed_out);
    EXPECT_EQ(count_of(shard_counter::accepts), 20U);
  });
}

TASK_TEST(a_server, refuses_a_limit_that_the_open_files_cannot_hold) {
  const error failure =
      (co_await tcp::serve(any_port, echo, {.max_connections = 1U << 31U})).error();
  EXPECT_TRUE(failure.message().contains("ulimit -n")) << failure.message();
}

STREAM_TEST(a_handler_that_throws, ends_only_its_own_connection_and_its_output_is_delivered) {
  const auto fragile = [](tcp::connection& peer) -> task<> {
    for (;;) {
      const std::string word = co_await read_text(peer, 4).or_fail();
      co_await peer.write(word).or_fail();
      if (word != "ping") throw std::runtime_error(word);
    }
  };
  return with_server(fragile, {}, [](running_server& server) -> task<> {
    tcp::connection careful = co_await dial(server.local).or_fail();
    for (int i = 0; i < 4; ++i) {
      tcp::connection reckless = co_await dial(server.local).or_fail();
      co_await reckless.write("boom").or_fail();
      EXPECT_EQ(*co_await read_text(reckless), "boom");
      co_await expect_echo(careful).or_fail();
    }
  });
}

STREAM_TEST(a_handler, may_move_its_connection_away) {
  const auto take_over = [](tcp::connection& peer) -> task<> {
    tcp::connection mine = std::move(peer);
    co_await mine.write("moved").or_fail();
  };
  return with_server(take_over, {}, [](running_server& server) -> task<> {
    tcp::connection client = co_await dial(server.local).or_fail();
    EXPECT_EQ(*co_await read_text(client), "moved");
  });
}

STREAM_TEST(a_server, outlasts_clients_that_vanish_at_every_stage) {
  return with_server(echo, {}, [](running_server& server) -> task<> {
    for (int round = 0; round < 200; ++round) {
      tcp::connection client = co_await dial(server.local).or_fail();
      if (round % 5 > 0) co_await client.write(std::string(100'000, 'x')).or_fail();
      if (round % 5 > 1) co_await client.flush().or_fail();
      if (round % 5 > 2) (void)co_await client.read().or_fail();
      if (round % 5 > 3) co_await client.close_write().or_fail();
      if (round % 2 == 0) client.abort();
    }
    {
      tcp::connection client = co_await dial(server.local).or_fail();
      co_await expect_echo(client).or_fail();
    }
    co_await on_every_shard([] { return until_open_here(0); }).or_fail();
  });
}

STREAM_TEST(a_draining_server, closes_idle_connections_and_lets_busy_ones_finish) {
  std::atomic<int> working = 0;
  std::atomic<bool> may_finish = false;
  const auto slow = [&](tcp::connection& peer) -> task<> {
    const result<buffer> request = co_await peer.read();
    if (!request) {
      EXPECT_EQ(request.error(), errc::shutting_down);
      co_return;
    }
    ++working;
    co_await until([&] { return may_finish.load(); }).or_fail();
    co_await peer.write(random_text(3'000'000)).or_fail();
  };
  co_await with_server(slow, {.drain_timeout = forever}, [&](running_server& server) -> task<> {
    tcp::connection idle = co_await dial(server.local).or_fail();
    tcp::connection busy = co_await dial(server.local).or_fail();
    co_await busy.write("x").or_fail();
    co_await until([&] { return working == 1; }).or_fail();

    server.stop();
    EXPECT_EQ(*co_await read_text(idle), "");
    EXPECT_EQ((co_await tcp::connect(server.local)).error(), std::errc::connection_refused);
    EXPECT_FALSE(server.stopped.is_set());
    may_finish = true;
    EXPECT_TRUE(*co_await read_text(busy) == random_text(3'000'000));
    co_await server.stopped.wait().or_fail();
  }).or_fail();
}

TCP_TEST(a_draining_server, still_reads_what_had_reached_its_socket) {
  // The handler starts late and its queue is tiny, so most of the request is in the kernel.
  std::atomic<bool> may_read = false;
  const auto late_echo = [&](tcp::connection& peer) -> task<> {
    co_await peer.write("!").or_fail();
    co_await until([&] { return may_read.load(); }).or_fail();
    co_await echo(peer).or_fail();
  };
  const tcp::options settings{.input_limit = 1, .drain_timeout = forever};
  co_await with_server(late_echo, settings, [&](running_server& server) -> task<> {
    tcp::connection client = co_await tcp::connect(server.local).or_fail();
    EXPECT_EQ(*co_await read_text(client, 1), "!");
    co_await client.write("first").or_fail();
    co_await until([] { return count_of(shard_counter::read_pauses) == 1; }).or_fail();
    co_await sleep_for(1ms).or_fail();
    co_await client.write("second").or_fail();
    co_await client.flush().or_fail();
    server.stop();
    while ((co_await tcp::connect(server.local)).error() != std::errc::connection_refused) continue;
    co_await sleep_for(1ms).or_fail();
    may_read = true;
    EXPECT_EQ(*co_await read_text(client), "firstsecond");
  }).or_fail();
}

RESETTING_STREAM_TEST(a_draining_server, cancels_and_resets_what_is_left_at_the_timeout) {
  const auto endless = [](tcp::connection& peer) -> task<> {
    co_await peer.write("x").or_fail();
    co_await sleep_for(forever).or_fail();
  };
  return with_server(endless, {.drain_timeout = 10ms}, [](running_server& server) -> task<> {
    tcp::connection client = co_await dial(server.local).or_fail();
    EXPECT_EQ(*co_await read_text(client, 1), "x");
    server.stop();
    co_await server.stopped.wait().or_fail();
    EXPECT_EQ((co_await client.read()).error(), std::errc::connection_reset);
  });
}

TCP_TEST(a_server, can_be_cancelled_at_any_moment_of_its_start) {
  for (int turns = 0; turns < 10; ++turns) {
    co_await with_group([&](task_group& serving) -> task<> {
      serving.spawn([] { return tcp::serve(here(), echo); });
      for (int i = 0; i < turns; ++i) co_await call_on(1, [] {}).or_fail();
      serving.cancel();
    }).or_fail();
  }
  EXPECT_EQ((co_await within(1ms, tcp::serve(here(), echo))).error(), errc::timed_out);
}

}  // namespace
}  // namespace pinshard::test
