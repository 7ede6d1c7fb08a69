// No task can shut out the rest, and an idle shard uses nothing.
#include "../support/task_test.hpp"

#include <pinshard/sched/detail/overtime_policy.hpp>
#include <pinshard/sched/detail/spin_policy.hpp>

#include <array>
#include <string>

namespace pinshard::test {
namespace {

/// While `hog` runs for ever, a timer, a message and another task must all get through.
task<> expect_others_to_get_by(std::function<task<>()> hog) {
  return with_group([hog = std::move(hog)](task_group& all) -> task<> {
    all.spawn(hog);
    co_await sleep_for(2ms).or_fail();
    EXPECT_EQ(*co_await call_on(1, this_shard), 1U);
    co_await yield().or_fail();
    EXPECT_EQ(all.size(), 2U);
    all.cancel();
  });
}

TASK_TEST(others_get_their_turn, while_two_tasks_wake_each_other_for_ever) {
  std::array<event, 2> turns;
  const auto play = [&](std::size_t side) -> task<> {
    for (;;) {
      turns.at(1 - side).set();
      co_await turns.at(side).wait().or_fail();
      turns.at(side).reset();
    }
  };
  co_await expect_others_to_get_by([&] {
    return together([&] { return play(0); }, [&] { return play(1); });
  }).or_fail();
}

TASK_TEST(others_get_their_turn, while_a_task_awaits_what_is_always_ready) {
  event always;
  always.set();
  co_await expect_others_to_get_by([&]() -> task<> {
    for (;;) co_await always.wait().or_fail();
  }).or_fail();
  EXPECT_GT(count_of(shard_counter::preemptions), 0U);
}

TASK_TEST(others_get_their_turn, while_a_task_only_calls_tasks_that_never_wait) {
  bool stop = false;
  const auto stopped = [&]() -> task<bool> { co_return stop; };
  co_await together(
      [&]() -> task<> {
        while (!co_await stopped().or_fail()) continue;
      },
      [&]() -> task<> {
        co_await sleep_for(1ms).or_fail();
        stop = true;
      })
      .or_fail();
  EXPECT_GT(count_of(shard_counter::preemptions), 0U);
}

TASK_TEST(yielding, takes_turns_in_order) {
  std::string log;
  const auto thrice = [&](char letter) -> task<> {
    for (int i = 0; i < 3; ++i) {
      log += letter;
      co_await yield().or_fail();
    }
  };
  co_await together([&] { return thrice('a'); }, [&] { return thrice('b'); }).or_fail();
  EXPECT_EQ(log, "ababab");
}

TASK_TEST(yielding, ends_the_turn_each_time_if_the_steps_are_slow) {
  constexpr std::uint64_t steps = 4 * detail::overtime_policy::max_steps;
  for (int quick = 0; quick < 10'000; ++quick) co_await yield().or_fail();
  const std::uint64_t turns = count_of(shard_counter::turns);
  for (std::uint64_t step = 0; step < steps; ++step) {
    for (const time_point end = now() + detail::overtime_policy::quick_turn; now() < end;) continue;
    co_await yield().or_fail();
  }
  // But for the overtime that the quick ones had earned.
  EXPECT_GE(count_of(shard_counter::turns) - turns,
            steps - detail::overtime_policy::steps_between_looks);
}

TASK_TEST(yielding, ends_the_turn_for_a_newcomer_whatever_others_have_earned) {
  co_await with_group([](task_group& all) -> task<> {
    all.spawn([]() -> task<> {
      for (;;) co_await yield().or_fail();
    });
    for (int round = 0; round < 10; ++round) {
      co_await sleep_for(2ms).or_fail();
      const std::uint64_t turns = count_of(shard_counter::turns);
      for (int step = 0; step < 5; ++step) co_await yield().or_fail();
      EXPECT_GE(count_of(shard_counter::turns) - turns, 5U);
    }
    all.cancel();
  }).or_fail();
}

TEST(overtime, is_earned_by_an_unbroken_run_of_quick_turns) {
  using detail::overtime_policy;
  overtime_policy policy;
  const auto earn = [&](std::size_t turns) {
    for (std::size_t turn = 0; turn < turns; ++turn) policy.end_turn(1us, 1);
    return policy.steps();
  };
  EXPECT_EQ(earn(overtime_policy::turns_to_qualify), 0U);
  EXPECT_EQ(earn(1), 1U);
  EXPECT_EQ(earn(1000), overtime_policy::max_steps);
  policy.end_turn(overtime_policy::quick_turn, 1);
  EXPECT_EQ(earn(1), 0U);
  earn(1000);
  policy.end_turn(1us, 0);
  EXPECT_EQ(earn(1), 0U);
}

TASK_TEST(an_idle_shard, wakes_for_nothing_but_its_timer) {
  co_await until([] { return counters_of(1)[shard_counter::sleeps] != 0; }).or_fail();
  const std::uint64_t other_turns = counters_of(1)[shard_counter::turns];
  const std::uint64_t own_turns = count_of(shard_counter::turns);
  co_await sleep_for(300ms).or_fail();
  // One more is allowed for the wake-up that started this task, which may still be on its way.
  EXPECT_LE(count_of(shard_counter::turns) - own_turns, 2U);
  EXPECT_EQ(counters_of(1)[shard_counter::turns], other_turns);
}

TEST(a_shard, spins_for_as_long_as_it_is_told) {
  const auto nap = [] { return within(1h, sleep_for(5ms)); };
  const auto spins_and_sleeps = [&](duration spin) {
    runtime shards = start_runtime({.shards = 1, .spin = spin}).value();
    EXPECT_TRUE(shards.run(nap));
    shards.stop();
    return std::pair(shards.counters_of(0)[shard_counter::spins] != 0,
                     shards.counters_of(0)[shard_counter::sleeps] != 0);
  };
  EXPECT_EQ(spins_and_sleeps(0ns), std::pair(false, true));
  EXPECT_EQ(spins_and_sleeps(1h), std::pair(true, false));
}

TEST(the_adaptive_spin, all_but_stops_while_it_is_fruitless_and_returns_when_it_pays) {
  detail::spin_policy policy(std::nullopt);
  const auto spins_in = [&](int idle_moments, bool rewarded) {
    int spins = 0;
    for (int moment = 0; moment < idle_moments; ++moment) {
      if (policy.next_spin() == 0ns) continue;
      ++spins;
      policy.record(rewarded);
    }
    return spins;
  };
  EXPECT_EQ(spins_in(1000, true), 1000);
  EXPECT_LT(spins_in(10'000, false), 50);
  EXPECT_GT(spins_in(1000, true), 700);
}

}  // namespace
}  // namespace pinshard::test
