// Sleeping, deadlines and shields.
#include "../support/task_test.hpp"

#include <thread>
#include <vector>

namespace pinshard::test {
namespace {

TASK_TEST(sleeping, never_ends_early) {
  for (const duration span : std::vector<duration>{-1s, 0ns, 1ns, 50us, 3ms}) {
    const time_point before = now();
    co_await sleep_for(span).or_fail();
    EXPECT_GE(now() - before, span);
  }
}

TASK_TEST(sleepers, wake_in_the_order_of_their_deadlines) {
  std::vector<int> order;
  time_point start;
  event go;
  co_await with_group([&](task_group& all) {
    for (const int place : {3, 1, 4, 0, 2}) {
      all.spawn([&, place]() -> task<> {
        co_await go.wait().or_fail();
        co_await sleep_until(start + (place * 1ms)).or_fail();
        order.push_back(place);
      });
    }
    all.spawn([&] {
      start = now();
      go.set();
    });
  }).or_fail();
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3, 4}));
}

TASK_TEST(within, gives_the_value_and_leaves_no_timer_behind) {
  EXPECT_EQ(*co_await within(0ns, []() -> task<int> { co_return 7; }), 7);
  co_await sleep_for(1ms).or_fail();
  EXPECT_EQ(count_of(shard_counter::timers_fired), 1U);
}

TASK_TEST(within, times_out_and_leaves_the_caller_running) {
  const time_point before = now();
  EXPECT_EQ((co_await within(2ms, sleep_for(forever))).error(), errc::timed_out);
  EXPECT_GE(now() - before, 2ms);
  EXPECT_TRUE(co_await sleep_for(1us));
}

TASK_TEST(within, cancels_every_later_wait_of_its_work) {
  event never_set;
  const result<> outcome = co_await within(1ms, [&]() -> task<> {
    EXPECT_EQ((co_await sleep_for(forever)).error(), errc::cancelled);
    EXPECT_EQ((co_await never_set.wait()).error(), errc::cancelled);
    EXPECT_EQ((co_await call_on(1, [] {})).error(), errc::cancelled);
    co_await yield().or_fail();
  });
  EXPECT_EQ(outcome.error(), errc::timed_out);
}

TASK_TEST(within, does_not_take_an_outer_deadline_for_its_own) {
  int attempts = 0;
  const result<> outcome = co_await within(1ms, [&]() -> task<> {
    error failure = errc::timed_out;
    for (; failure == errc::timed_out; ++attempts) {
      failure = (co_await within(1h, sleep_for(forever))).error();
    }
    co_await fail(failure);
  });
  EXPECT_EQ(outcome.error(), errc::timed_out);
  EXPECT_EQ(attempts, 1);
}

TASK_TEST(within, shows_a_failure_at_once_and_not_at_the_deadline) {
  const result<> outcome = co_await within(1h, []() -> task<> {
    co_await yield().or_fail();
    co_await fail(std::errc::broken_pipe);
  });
  EXPECT_EQ(outcome.error(), std::errc::broken_pipe);
}

TASK_TEST(within, lets_a_result_that_is_already_there_beat_the_deadline) {
  event ready;
  co_await together(
      [&]() -> task<> { EXPECT_TRUE(co_await within(1ms, ready.wait())); },
      [&] {
        ready.set();
        std::this_thread::sleep_for(3ms);  // so the timer fires before the waiter runs
      })
      .or_fail();
  EXPECT_EQ(count_of(shard_counter::timers_fired), 1U);
}

TASK_TEST(within, ends_ten_thousand_waits_that_share_a_deadline) {
  event never_set;
  int timed_out = 0;
  const time_point deadline = now() + 50ms;
  co_await with_group([&](task_group& all) {
    for (int i = 0; i < 10'000; ++i) {
      all.spawn([&]() -> task<> {
        if ((co_await within(deadline, never_set.wait())).error() == errc::timed_out) ++timed_out;
      });
    }
  }).or_fail();
  EXPECT_EQ(timed_out, 10'000);
}

TASK_TEST(a_shield, keeps_cancellation_out_but_not_a_deadline_of_its_own) {
  const result<> outcome = co_await cancel_once_waiting([]() -> task<> {
    EXPECT_TRUE(co_await shielded(sleep_for(2ms)));
    EXPECT_EQ((co_await shielded(within(1ms, sleep_for(forever)))).error(), errc::timed_out);
    co_await sleep_for(forever).or_fail();
  });
  EXPECT_EQ(outcome.error(), errc::cancelled);
}

}  // namespace
}  // namespace pinshard::test
