// When jobs move between shards, when they must not, and what it costs in wake-ups and memory.
#include "../support/job_test.hpp"

#include <pinshard/sched/shared_channel.hpp>

namespace pinshard::test {
namespace {

/// Computes for that long, whatever the speed of the machine or the build.
job<> compute_for(duration span) {
  while (span > 0ns) {
    const time_point start = now();
    while (now() - start < 5us) continue;
    span -= 5us;
    co_await checkpoint();
  }
}

TEST(a_backlog, spreads_over_every_shard) {
  constexpr unsigned shards = 4;
  const auto meet = [](shared_count seen) -> job<> {
    while ((*seen |= 1 << this_shard()) != (1 << shards) - 1) co_await checkpoint();
  };
  const auto start_all_here = [&] {
    return with_group([&, seen = make_count()](task_group& all) {
      for (unsigned i = 0; i < 4 * shards; ++i) all.spawn(meet, seen);
    });
  };
  run_task(start_all_here, {.shards = shards});
}

TEST(with_stealing_off, jobs_stay_at_home_even_when_the_queue_overflows) {
  const auto stay = []() -> job<> {
    co_await compute_for(150us).or_fail();
    EXPECT_EQ(this_shard(), 0U);
  };
  const auto overload = [&]() -> task<> {
    co_await with_group([&](task_group& all) {
      for (int i = 0; i < 1500; ++i) all.spawn(stay);
    }).or_fail();
    EXPECT_GT(count_of(shard_counter::job_overflows), 0U);
    EXPECT_EQ(counters_of(1)[shard_counter::job_runs], 0U);
  };
  run_task(overload, {.shards = 2, .steal = false});
}

TEST(a_full_queue, spills_into_the_global_one_which_is_not_starved) {
  constexpr int jobs = 1200;
  // None ends before all have begun, so the shard's own queue never runs dry.
  const auto roll_call = [](shared_count present) -> job<> {
    ++*present;
    while (*present != jobs) co_await checkpoint();
  };
  const auto overload = [&]() -> task<> {
    const shared_count present = make_count();
    co_await with_group([&](task_group& all) -> task<> {
      for (int i = 0; i < jobs; ++i) all.spawn(roll_call, present);
      while (queue_depths_of(0).global_jobs == 0) co_await yield().or_fail();
      EXPECT_GT(queue_depths_of(0).jobs, 0U);
    }).or_fail();
    EXPECT_EQ(queue_depths_of(0).jobs + queue_depths_of(0).global_jobs, 0U);
  };
  run_task(overload, {.shards = 1, .slice = 1us});
}

TEST(a_shard_that_is_stuck_in_a_task, has_even_a_lone_tiny_job_stolen_by_a_sleeper) {
  const auto get_stuck = []() -> task<> {
    for (int i = 0; i < 100; ++i) co_await offload([] {}).or_fail();
    for (int round = 0; round < 3; ++round) {
      const std::uint64_t parks = counters_of(1)[shard_counter::parks];
      co_await offload([] {}).or_fail();
      co_await until([&] { return counters_of(1)[shard_counter::parks] > parks; }).or_fail();
      const shared_count ran = make_count();
      co_await together([&] { return offload([](const shared_count& flag) { ++*flag; }, ran); },
                        [&] { EXPECT_TRUE(block_until([&] { return *ran != 0; })); })
          .or_fail();
    }
  };
  run_task(get_stuck, {.shards = 2, .spin = 0ns});
}

TEST(a_shard_that_is_stuck_in_a_job, has_its_other_jobs_stolen) {
  const auto meet = [](const shared_count& present) {
    ++*present;
    EXPECT_TRUE(block_until([&] { return *present == 4; }));
  };
  const auto start_all_here = [&] {
    return with_group([&, present = make_count()](task_group& all) {
      for (int i = 0; i < 4; ++i) all.spawn([&] { return offload(meet, present); });
    });
  };
  run_task(start_all_here, {.shards = 4});
}

TEST(a_shard_that_is_stuck, has_its_jobs_taken_by_one_that_has_jobs_of_its_own) {
  const auto get_stuck = [](task_group& all) -> task<> {
    all.spawn([] { return call_on(1, toil); });
    co_await until([] { return counters_of(1)[shard_counter::job_runs] > 10; }).or_fail();
    const shared_count ran = make_count();
    co_await together([&] { return offload([](const shared_count& flag) { ++*flag; }, ran); },
                      [&] { EXPECT_TRUE(block_until([&] { return *ran != 0; })); })
        .or_fail();
    all.cancel();
  };
  run_task([&] { return with_group(get_stuck); }, {.shards = 2});
}

TEST(jobs_that_overflowed, are_not_overtaken_by_later_ones) {
  constexpr int callers = 3000;
  const shared_count runs = make_count();
  const auto take_a_number = [](shared_count count) -> job<int> { co_return ++*count; };
  int wait_timeout = 0;
  const auto call_again_and_again = [&]() -> task<> {
    for (int round = 0; round < 5; ++round) {
      const int before = *runs;
      const int mine = co_await offload(take_a_number, runs).or_fail();
      wait_timeout = std::max(wait_timeout, mine - before);
    }
  };
  const auto overload = [&]() -> task<> {
    co_await with_group([&](task_group& all) {
      for (int i = 0; i < callers; ++i) all.spawn(call_again_and_again);
    }).or_fail();
    EXPECT_GT(count_of(shard_counter::job_overflows), 0U);
  };
  run_task(overload, {.shards = 1, .slice = 1us});
  EXPECT_LE(wait_timeout, callers + (callers / 10));
}

TEST(a_stream_of_tiny_jobs, wakes_another_shard_by_the_millisecond_and_not_by_the_job) {
  const auto stream = []() -> task<> {
    const time_point start = now();
    for (int i = 0; i < 50'000; ++i) co_await offload([] {}).or_fail();
    // The bound grows with the time taken, so a slow machine cannot break it.
    const auto milliseconds = static_cast<std::uint64_t>((now() - start) / 1ms);
    EXPECT_LE(counters_of(1)[shard_counter::sleeps], 10 + (4 * milliseconds));
  };
  run_task(stream, {.shards = 2, .spin = 0ns});
}

TEST(once_the_jobs_are_done, the_other_shards_sleep_until_they_are_called) {
  const auto work_and_rest = []() -> task<> {
    co_await on_a_busy_shard(offload(leave, 0U)).or_fail();
    // Every lookout is a turn, and a lookout that never stood down would keep this from ending.
    for (std::uint64_t turns = 0;
         std::exchange(turns, counters_of(1)[shard_counter::turns]) != turns;) {
      co_await sleep_for(20ms).or_fail();
    }
    EXPECT_GT(counters_of(1)[shard_counter::parks], 0U);
  };
  run_task(work_and_rest, {.shards = 2});
}

TEST(a_shard_full_of_jobs, still_runs_its_timers_tasks_and_mail) {
  const shared_count served = make_count();
  const auto no_checkpoints = [](shared_count done) -> job<> {
    while (*done == 0) co_await []() -> job<> { co_return; }().or_fail();
  };
  const auto serve = [&] {
    return with_group([&](task_group& all) -> task<> {
      for (int i = 0; i < 16; ++i) all.spawn(toil);
      all.spawn(no_checkpoints, served);
      co_await until([] { return counters_of(1)[shard_counter::job_runs] > 10; }).or_fail();
      for (int i = 0; i < 20; ++i) co_await call_on(1, [] { return sleep_for(1us); }).or_fail();
      ++*served;
      all.cancel();
    });
  };
  run_task(serve, {.shards = 2});
}

TEST(memory, that_only_ever_flows_one_way_returns_to_its_owner) {
  const auto consume = [](buffer data) -> job<> {
    co_await leave(0).or_fail();
    EXPECT_EQ(data.size(), 3000U);
  };
  const auto produce = [&]() -> task<> {
    std::uint64_t misses_when_warm = 0;
    for (int round = 0; round < 200; ++round) {
      if (round == 20) misses_when_warm = count_of(shard_counter::pool_misses);
      co_await offload(consume, buffer::uninitialized(3000)).or_fail();
    }
    EXPECT_LE(count_of(shard_counter::pool_misses) - misses_when_warm, 4U);
    EXPECT_GE(count_of(shard_counter::pool_returns), 2 * 199U);
  };
  run_task([&] { return on_a_busy_shard(produce); }, {.shards = 2, .pool_size = 1 << 20});
}

/// Counts its own start and its end, and in between is woken from a channel, a timer and a call.
job<> be_fought_over(shared_channel<int> wakes, shared_count starts, shared_count ends) {
  ++*starts;
  const std::shared_ptr<void> at_end(nullptr, [&](void* /*nothing*/) { ++*ends; });
  for (;;) {
    const int step = co_await wakes.receive().or_fail();
    co_await compute_for(step % 4 * 40us).or_fail();
    if (step % 3 == 0) co_await sleep_for(step % 50 * 1us).or_fail();
    if (step % 5 == 0)
      co_await call_on(static_cast<unsigned>(step) % shard_count(), [] {}).or_fail();
  }
}

TEST(a_job_that_is_cancelled_stolen_and_woken_at_once, runs_exactly_once) {
  constexpr int rounds = 60;
  constexpr int jobs = 6;
  constexpr unsigned shards = 6;
  const shared_count starts = make_count();
  const shared_count ends = make_count();
  const auto fight = [&]() -> task<> {
    for (int round = 0; round < rounds; ++round) {
      const shared_channel<int> wakes(2);
      const auto wake_from_afar = [&]() -> task<> {
        for (auto left = 1 + (random_bits() % 12); left != 0; --left) {
          co_await wakes.send(static_cast<int>(random_bits() % 1000)).or_fail();
        }
      };
      co_await with_group([&](task_group& all) -> task<> {
        for (int i = 0; i < jobs; ++i) all.spawn(be_fought_over, wakes, starts, ends);
        co_await call_on(static_cast<unsigned>(random_bits() % shards), wake_from_afar).or_fail();
        all.cancel();
      }).or_fail();
    }
  };
  const auto fight_everywhere = [&]() -> task<> {
    co_await on_every_shard(fight).or_fail();
    EXPECT_GT(total_of(shard_counter::steals), 0U);
  };
  run_task(fight_everywhere, {.shards = shards});
  EXPECT_EQ(*starts, rounds * jobs * static_cast<int>(shards));
  EXPECT_EQ(*ends, *starts);
}

}  // namespace
}  // namespace pinshard::test
