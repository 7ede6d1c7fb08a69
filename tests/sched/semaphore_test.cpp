// The semaphore, and the mutex that is built on it.
#include "../support/job_test.hpp"

#include <pinshard/sched/mutex.hpp>
#include <pinshard/sched/semaphore.hpp>

#include <memory>
#include <vector>

namespace pinshard::test {
namespace {

using permit = semaphore::permit;

TASK_TEST(a_permit, gives_its_units_back_once_however_it_is_moved) {
  semaphore units(5);
  {
    permit two = co_await units.acquire(2).or_fail();
    permit one = co_await within(1h, units.acquire()).or_fail();
    EXPECT_EQ(units.available(), 2U);
    one = std::move(two);
    EXPECT_EQ(units.available(), 3U);
    one.release();
    one.release();
    EXPECT_EQ(units.available(), 5U);
    one = co_await units.acquire(5).or_fail();
    EXPECT_FALSE(units.try_acquire());
  }
  EXPECT_EQ(units.available(), 5U);
}

TASK_TEST(a_semaphore, lets_no_small_request_pass_a_large_one) {
  semaphore units(3);
  permit held = co_await units.acquire(2).or_fail();
  std::vector<std::size_t> order;
  co_await with_group([&](task_group& all) {
    for (const std::size_t count : {3U, 1U, 2U}) {
      all.spawn([&, count]() -> task<> {
        const permit mine = co_await units.acquire(count).or_fail();
        order.push_back(count);
      });
    }
    all.spawn([&] {
      EXPECT_EQ(units.waiting(), 3U);
      EXPECT_FALSE(units.try_acquire());
      held.release();
      EXPECT_EQ(units.available(), 0U);
      EXPECT_EQ(units.waiting(), 2U);
    });
  }).or_fail();
  EXPECT_EQ(order, (std::vector<std::size_t>{3, 1, 2}));
}

TASK_TEST(a_semaphore, refuses_more_than_its_total) {
  semaphore units(2);
  const result<permit> refused = co_await units.acquire(3);
  EXPECT_EQ(refused.error(), errc::invalid_argument);
  EXPECT_EQ(refused.error().message(), "cannot acquire 3 from a semaphore that has only 2 in all");
  EXPECT_FALSE(units.try_acquire(3));
}

TASK_TEST(a_semaphore, serves_those_behind_a_cancelled_waiter) {
  semaphore units(2);
  const permit held = co_await units.acquire().or_fail();
  co_await with_group([&](task_group& all) {
    return with_group([&](task_group& first) {
      first.spawn([&]() -> task<> { EXPECT_FALSE(co_await units.acquire(2)); });
      all.spawn([&]() -> task<> { EXPECT_TRUE(co_await units.acquire()); });
      first.spawn([&] {
        EXPECT_EQ(units.waiting(), 2U);
        first.cancel();
      });
    });
  }).or_fail();
  EXPECT_EQ(units.waiting(), 0U);
}

TASK_TEST(a_semaphore, grants_nothing_to_a_group_while_it_is_being_cancelled) {
  semaphore units(2);
  const permit held = co_await units.acquire().or_fail();
  co_await with_group([&](task_group& all) {
    for (const std::size_t count : {2U, 1U}) {
      all.spawn([&, count]() -> task<> {
        EXPECT_EQ((co_await units.acquire(count)).error(), errc::cancelled);
      });
    }
    all.spawn([&] { all.cancel(); });
  }).or_fail();
  EXPECT_EQ(units.available(), 1U);
}

TASK_TEST(a_semaphore, lets_a_permit_that_was_granted_beat_cancellation) {
  semaphore units(1);
  permit held = co_await units.acquire().or_fail();
  co_await with_group([&](task_group& all) {
    all.spawn([&]() -> task<> { EXPECT_TRUE(co_await units.acquire()); });
    all.spawn([&] {
      held.release();
      all.cancel();
    });
  }).or_fail();
  EXPECT_EQ(units.available(), 1U);
}

TASK_TEST(a_semaphore, may_be_destroyed_as_soon_as_its_last_waiter_is_cancelled) {
  auto units = std::make_unique<semaphore>(1);
  permit held = co_await units->acquire().or_fail();
  co_await with_group([&](task_group& all) {
    all.spawn([&]() -> task<> { EXPECT_FALSE(co_await units->acquire()); });
    all.spawn([&] {
      all.cancel();
      held.release();
      units.reset();
    });
  }).or_fail();
}

TASK_TEST(a_semaphore, that_a_job_made_moves_with_it_while_it_is_idle) {
  const auto use_on_both_shards = []() -> job<> {
    semaphore units(1);
    const auto borrow = [&]() -> task<> { EXPECT_TRUE(co_await units.acquire()); };
    co_await borrow().or_fail();
    co_await call_on(1 - this_shard(), [&] { EXPECT_EQ(units.available(), 1U); }).or_fail();
    co_await call_on(0, borrow).or_fail();
    co_await call_on(1, borrow).or_fail();
  };
  co_await offload(use_on_both_shards).or_fail();
}

TEST(a_semaphore, that_a_job_made_stays_on_its_shard_while_a_permit_is_out) {
  const auto misuse = []() -> job<> {
    semaphore units(2);
    (void)co_await call_on(0, [&]() -> task<> {
      const permit held = co_await units.acquire().or_fail();
      (void)co_await call_on(1, [&] { (void)units.try_acquire(); });
    });
  };
  EXPECT_DEATH(run_task([&]() -> task<> { (void)co_await offload(misuse); }),
               "a semaphore or its permit was used off its shard");
}

TEST(a_semaphore, belongs_to_the_first_shard_that_uses_it) {
  const auto misuse = []() -> task<> {
    semaphore units(1);
    permit held = co_await units.acquire().or_fail();
    (void)co_await call_on(1, [&] { held.release(); });
  };
  EXPECT_DEATH(run_task(misuse), "a semaphore or its permit was used off its shard");

  semaphore made_elsewhere(1);
  run_task([&]() -> task<> { EXPECT_TRUE(co_await made_elsewhere.acquire()); });
}

TEST(a_semaphore, aborts_when_it_is_destroyed_before_a_permit) {
  const auto misuse = []() -> task<> {
    permit held;
    semaphore units(1);
    held = co_await units.acquire().or_fail();
  };
  EXPECT_DEATH(run_task(misuse), "a semaphore was destroyed while a task held a permit");
}

TASK_TEST(a_mutex, admits_one_task_at_a_time_in_the_order_of_arrival) {
  mutex gate;
  std::vector<int> steps;
  co_await with_group([&](task_group& all) {
    for (const int who : {1, 2, 3}) {
      all.spawn([&, who]() -> task<> {
        const mutex::guard inside = co_await gate.lock().or_fail();
        steps.push_back(who);
        co_await yield().or_fail();
        EXPECT_FALSE(gate.try_lock());
        steps.push_back(-who);
      });
    }
  }).or_fail();
  EXPECT_EQ(steps, (std::vector{1, -1, 2, -2, 3, -3}));
  EXPECT_TRUE(gate.try_lock());
}

TEST(a_mutex, reports_misuse_under_its_own_name) {
  const auto off_shard = []() -> task<> {
    mutex gate;
    (void)gate.try_lock();
    (void)co_await call_on(1, [&] { (void)gate.try_lock(); });
  };
  const auto destroy_locked = []() -> task<> {
    mutex::guard inside;
    mutex gate;
    inside = co_await gate.lock().or_fail();
  };
  EXPECT_DEATH(run_task(off_shard), "a mutex or its guard was used off its shard");
  EXPECT_DEATH(run_task(destroy_locked), "a mutex was destroyed while it was locked");
}

}  // namespace
}  // namespace pinshard::test
