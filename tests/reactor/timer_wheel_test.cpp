// The timer wheel, on a clock of the test's own.
#include <pinshard/reactor/detail/timer_wheel.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

namespace pinshard::detail {
namespace {

constexpr duration one_tick = 1024ns;
constexpr time_point start{123'456'789'012'345ns};

struct alarm final : timer {
  void on_deadline() noexcept override { action(); }
  std::function<void()> action = [] {};
  time_point deadline = never;
};

TEST(timer_wheel, has_no_deadline_when_empty_or_all_cancelled) {
  timer_wheel wheel;
  EXPECT_EQ(wheel.next_deadline(), never);
  {
    alarm disarmed;
    alarm destroyed;
    wheel.arm(disarmed, start + 1s);
    wheel.arm(destroyed, start + 1h);
    disarmed.disarm();
  }
  EXPECT_EQ(wheel.next_deadline(), never);
  EXPECT_EQ(wheel.expire(start + 2h), 0U);
}

TEST(timer_wheel, needs_one_wake_up_for_a_distant_timer) {
  for (const duration distance : std::vector<duration>{3ms, 5min, 24h * 365}) {
    timer_wheel wheel;
    alarm distant;
    wheel.arm(distant, start + distance);
    const time_point wake_up = wheel.next_deadline();
    EXPECT_LT(wake_up - (start + distance), one_tick);
    EXPECT_EQ(wheel.expire(start + distance - 1ns), 0U);
    EXPECT_EQ(wheel.expire(wake_up), 1U);
  }
}

TEST(timer_wheel, takes_deadlines_at_both_ends_of_time) {
  timer_wheel wheel;
  alarm past;
  alarm endless;
  wheel.arm(past, time_point::min());
  wheel.arm(endless, later_by(start, forever));
  EXPECT_EQ(wheel.expire(start), 1U);
  EXPECT_EQ(wheel.next_deadline(), never);
}

TEST(timer_wheel, fires_equal_deadlines_in_the_order_of_arming) {
  timer_wheel wheel;
  std::vector<alarm> alarms(100);
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < alarms.size(); ++i) {
    alarms[i].action = [&, i] { order.push_back(i); };
    wheel.arm(alarms[i], start + 1s);
  }
  EXPECT_EQ(wheel.expire(start + 2s), 100U);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(timer_wheel, lets_a_timer_rearm_itself_and_cancel_one_that_is_due) {
  timer_wheel wheel;
  alarm first;
  alarm second;
  first.action = [&] {
    second.disarm();
    wheel.arm(first, start);
  };
  wheel.arm(first, start + 1ms);
  wheel.arm(second, start + 2ms);
  EXPECT_EQ(wheel.expire(start + 1s), 1U);
  EXPECT_EQ(wheel.expire(start + 1s), 1U);
}

TEST(timer_wheel, agrees_with_a_plain_list_under_random_use) {
  std::mt19937_64 random(2);
  const auto some_span = [&](unsigned bits) {
    return duration(random() % (std::uint64_t{1} << (random() % bits)));
  };
  timer_wheel wheel;
  std::vector<alarm> alarms(200);
  time_point time = start;
  time_point last_fired{};
  std::size_t fired = 0;
  for (alarm& each : alarms) {
    each.action = [&] {
      EXPECT_LE(each.deadline, time);
      EXPECT_GT(each.deadline + one_tick, last_fired);
      last_fired = std::exchange(each.deadline, never);
    };
  }

  for (int step = 0; step < 50'000; ++step) {
    alarm& chosen = alarms[random() % alarms.size()];
    if (random() % 8 == 0) {
      chosen.disarm();
      chosen.deadline = never;
    } else {
      wheel.arm(chosen, chosen.deadline = time + some_span(46));
    }
    time += some_span(30);
    fired += wheel.expire(time);

    const time_point earliest = std::ranges::min_element(alarms, {}, &alarm::deadline)->deadline;
    ASSERT_GT(earliest, time - one_tick);
    ASSERT_LE(wheel.quiet_until(), later_by(earliest, one_tick));
    ASSERT_LE(wheel.next_deadline(), later_by(earliest, one_tick));
  }
  EXPECT_GT(fired, 10'000U);
}

}  // namespace
}  // namespace pinshard::detail
