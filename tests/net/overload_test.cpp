// When a shard sheds requests, and what its budget for queues does.
#include "../../net/src/tcp/shedder.hpp"
#include "server_test.hpp"

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/job.hpp>

#include <filesystem>
#include <vector>

namespace pinshard::test {
namespace {

using detail::shard;

/// A shard on paper, with the default limits.
class a_shedder : public testing::Test {
 protected:
  /// Requests that cost `cost` come one after the other for `span`. Gives how many were refused.
  int refusals(duration span, duration waited, duration cost = 1ms) {
    int refused = 0;
    seen.waited = waited;
    for (const time_point end = seen.now + span; seen.now < end; seen.now += 1ms) {
      refused += judge.should_shed(seen) ? 1 : 0;
      seen.task_time += cost;
    }
    return refused;
  }

  detail::shedder judge{{}};
  detail::request_sighting seen{.now = time_point(1h), .busy_since{}};
};

TEST_F(a_shedder, refuses_late_requests_only_after_a_second_of_them) {
  EXPECT_EQ(refusals(5s, 25ms), 0);
  EXPECT_EQ(refusals(1s, 26ms), 0);
  EXPECT_EQ(refusals(10ms, 26ms), 10);
}

TEST_F(a_shedder, serves_every_burst_of_under_a_second_whole) {
  for (int burst = 0; burst < 5; ++burst) {
    EXPECT_EQ(refusals(900ms, 800ms), 0);
    EXPECT_EQ(refusals(30ms, 1ms), 0);
  }
}

TEST_F(a_shedder, counts_afresh_after_the_shard_was_idle) {
  for (int burst = 0; burst < 5; ++burst) {
    seen.busy_since = seen.now;
    EXPECT_EQ(refusals(900ms, 800ms), 0);
  }
}

TEST_F(a_shedder, is_not_put_off_by_an_early_request_among_late_ones) {
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(refusals(99ms, 500ms) + refusals(1ms, 1ms), 0);
  }
  EXPECT_EQ(refusals(1ms, 500ms), 1);
}

TEST_F(a_shedder, in_an_overload_admits_what_is_on_time_and_recovers_after_a_quiet_second) {
  EXPECT_GT(refusals(1100ms, 100ms), 0);
  EXPECT_EQ(refusals(900ms, 20ms), 0);
  EXPECT_EQ(refusals(1ms, 30ms), 1);
  EXPECT_EQ(refusals(1s, 20ms), 0);
  EXPECT_EQ(refusals(900ms, 100ms), 0);
}

TEST_F(a_shedder, never_refuses_requests_that_cost_about_as_much_as_a_refusal) {
  EXPECT_EQ(refusals(10s, 200ms, 20us), 0);
  EXPECT_GT(refusals(2s, 200ms, 30us), 0);
}

TEST_F(a_shedder, does_not_count_a_wait_during_which_the_shard_was_idle) {
  for (int request = 0; request < 3000; ++request) {
    seen.busy_since = seen.now;
    EXPECT_EQ(refusals(1ms, 200ms), 0);
  }
}

TEST_F(a_shedder, counts_what_a_job_would_wait) {
  seen.behind_jobs = 30ms;
  EXPECT_EQ(refusals(1s, 0ms, 1us), 0);
  EXPECT_EQ(refusals(10ms, 0ms, 1us), 10);
}

TEST_F(a_shedder, serves_bursts_whole_again_once_the_shard_has_had_time_to_spare) {
  EXPECT_GT(refusals(1100ms, 100ms), 0);
  for (const auto& [pause, refused] : {std::pair(200ms, 60), std::pair(300ms, 0)}) {
    seen.now += pause;
    seen.idle_time += pause;
    EXPECT_EQ(refusals(60ms, 40ms), refused);
  }
}

job<> compute_until_cancelled() {
  for (;;) co_await checkpoint();
}

/// The jobs are started from inside every kind of scope.
task<> start_jobs(int count) {
  return with_group([count](task_group& jobs) -> task<> {
    co_await yield().or_fail();
    for (int i = 0; i < count; ++i) {
      jobs.spawn([]() -> task<> {
        co_await within(forever, [] { return offload(compute_until_cancelled); }).or_fail();
      });
    }
  });
}

duration job_delay() {
  return shard::current().job_delay(1ms);
}

TEST(the_wait_for_jobs, counts_those_of_handlers_and_not_those_in_the_background) {
  const auto visit = [](running_server& server) {
    return with_group([&server](task_group& background) -> task<> {
      background.spawn(start_jobs, 50);
      co_await until([] { return count_of(shard_counter::job_runs) > 200; }).or_fail();
      EXPECT_EQ(job_delay(), 0ns);

      tcp::connection client = co_await tcp::connect(server.local).or_fail();
      co_await until([] { return job_delay() >= 10ms; }).or_fail();
      EXPECT_EQ(job_delay(), 10ms);
      server.stop();
      co_await server.stopped.wait().or_fail();
      EXPECT_EQ(job_delay(), 0ns);
      background.cancel();
    });
  };
  set_log_level(log_level::off);
  const auto handler = [](tcp::connection& /*peer*/) { return start_jobs(10); };
  run_task([&] { return with_server(handler, {.drain_timeout = 0s}, visit); }, {.shards = 1});
}

TEST(another_protocol, asks_its_connection_whether_to_refuse) {
  const auto slow_lines = [](tcp::connection& peer) -> task<> {
    for (tcp::reader lines(peer); !(co_await lines.read_until("\n").or_fail()).empty();) {
      co_await peer.write(peer.should_shed() ? "busy " : "done ").or_fail();
      for (const time_point end = now() + 2ms; now() < end;) continue;
      co_await yield().or_fail();
    }
  };
  const auto visit = [](running_server& server) -> task<> {
    tcp::connection client = co_await tcp::connect(server.local).or_fail();
    co_await client.write(std::string(20, '\n')).or_fail();
    EXPECT_TRUE((co_await read_text(client, 100).or_fail()).ends_with("busy "));
  };
  set_log_level(log_level::off);
  run_task([&] { return with_server(slow_lines, {}, visit); },
           {.shards = 1, .limits = {.shed_after = 0s}});
}

TASK_TEST(a_shard_that_is_behind, gets_no_new_connections_while_another_is_not) {
  const auto say_where = [](tcp::connection& peer) -> task<> {
    co_await peer.write(std::to_string(this_shard())).or_fail();
    co_await peer.read().or_fail();
  };
  return with_server(say_where, {}, [](running_server& server) -> task<> {
    std::vector<tcp::connection> clients;
    std::string shards;
    for (int i = 0; i < 6; ++i) {
      shard::current().load().note_behind(i < 3 ? never : time_point());
      clients.push_back(co_await tcp::connect(server.local).or_fail());
      shards += co_await read_text(clients.back(), 1).or_fail();
    }
    EXPECT_EQ(shards, "111000");
  });
}

TEST(load_limits, that_make_no_sense_are_refused) {
  for (const load_limits wrong : {load_limits{.shed_delay = 0s}, load_limits{.shed_after = -1s},
                                  load_limits{.queue_memory = 1000}, load_limits{.max_turn = 0s}}) {
    EXPECT_EQ(runtime::start({.shards = 1, .limits = wrong}).error(), errc::invalid_argument);
  }
}

std::ptrdiff_t thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

KERNEL_TCP_TEST(a_peer_that_has_ended_its_stream_and_does_not_read, costs_no_thread_and_no_turns) {
  auto [client, server] = co_await connect_pair(narrow).or_fail();
  const std::ptrdiff_t threads = thread_count();
  co_await client.close_write().or_fail();
  const std::string sent = co_await write_until_stuck(server).or_fail();
  const std::uint64_t turns = count_of(shard_counter::turns);
  co_await sleep_for(50ms).or_fail();
  EXPECT_LT(count_of(shard_counter::turns) - turns, 10);
  EXPECT_LE(thread_count(), threads);
  EXPECT_TRUE(co_await read_text(client, sent.size()).or_fail() == sent);
}

// The budget. The clients are on the same shard, so their queues are on it too.

constexpr std::size_t budget = std::size_t{256} * 1024;
constexpr std::size_t floods = 40;
constexpr std::size_t flood_size = 700'000;

std::size_t queued() {
  return shard::current().queue_memory().used();
}

/// Writes in small pieces, as the budget can hold back only what has not been written yet.
task<> send_all(tcp::connection& client, std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += 4000) {
    co_await client.write(text.substr(at, 4000)).or_fail();
  }
}

task<> until_nothing_is_sent() {
  for (std::uint64_t sent = 0; sent != count_of(shard_counter::bytes_sent) || sent == 0;) {
    sent = count_of(shard_counter::bytes_sent);
    co_await sleep_for(50ms).or_fail();
  }
}

task<> flood_and_then_read(running_server& server) {
  const std::string text = random_text(flood_size);
  std::vector<tcp::connection> clients;
  for (std::size_t i = 0; i <= floods; ++i) {
    clients.push_back(co_await tcp::connect(server.local, narrow).or_fail());
    co_await expect_echo(clients.back()).or_fail();
  }
  co_await with_group([&](task_group& all) -> task<> {
    for (std::size_t i = 0; i < floods; ++i)
      all.spawn([&, i] { return send_all(clients[i], text); });
    co_await until_nothing_is_sent().or_fail();
    EXPECT_NE(count_of(shard_counter::memory_squeezes), 0);
    // Each end has two queues, and the native stack two more. With no budget they hold 20 MB.
    EXPECT_LT(queued(), budget + (floods * 100'000));
    co_await expect_echo(clients.back(), random_text(50'000)).or_fail();

    for (std::size_t i = 0; i < floods; ++i) {
      all.spawn([&, i]() -> task<> {
        EXPECT_TRUE(co_await read_text(clients[i], text.size()).or_fail() == text);
      });
    }
  }).or_fail();
  co_await until([] { return queued() == 0; }).or_fail();
  EXPECT_FALSE(shard::current().queue_memory().tight());
}

void run_on_a_budget(const std::function<task<>()>& body) {
  set_log_level(log_level::off);
  run_task(body, {.shards = 1, .limits = {.queue_memory = budget}});
}

TEST(a_tight_budget, holds_back_peers_that_do_not_read_and_loses_nothing) {
  run_on_a_budget([] { return with_server(echo, narrow, flood_and_then_read); });
}

TEST(a_tight_budget, does_the_same_on_the_native_stack) {
  run_on_a_budget([]() -> task<> {
    co_await start_native_stack().or_fail();
    co_await with_server(echo, narrow, flood_and_then_read).or_fail();
  });
}

}  // namespace
}  // namespace pinshard::test
