// Lending, making and dropping the resources of a pool.
#include "../support/task_test.hpp"

#include <pinshard/sched/resource_pool.hpp>

#include <memory>
#include <stdexcept>
#include <vector>

namespace pinshard::test {
namespace {

using number_pool = resource_pool<int>;

/// Makes 1, 2, 3 and so on.
auto counting() {
  return [made = 0]() mutable { return ++made; };
}

task<> until_waiting(const number_pool& pool, std::size_t count) {
  while (pool.waiting() < count) co_await yield().or_fail();
}

TASK_TEST(a_resource_pool, makes_a_resource_only_when_none_is_idle) {
  number_pool pool({}, counting());
  EXPECT_EQ(pool.idle(), 0U);
  EXPECT_EQ(*co_await pool.acquire().or_fail(), 1);
  number_pool::lease first = co_await pool.acquire().or_fail();
  number_pool::lease second = co_await pool.acquire().or_fail();
  EXPECT_EQ(*first, 1);
  EXPECT_EQ(pool.in_use(), 2U);
  first = std::move(second);
  EXPECT_EQ(*first, 2);
  EXPECT_EQ(pool.in_use(), 1U);
  EXPECT_EQ(pool.idle(), 1U);
}

TASK_TEST(a_resource_pool, serves_a_crowd_in_order_from_no_more_than_its_limit) {
  int made = 0;
  resource_pool<std::unique_ptr<int>> pool({.max_resources = 3},
                                           [&]() -> task<std::unique_ptr<int>> {
                                             co_await yield().or_fail();
                                             co_return std::make_unique<int>(++made);
                                           });
  int served = 0;
  co_await with_group([&](task_group& all) {
    for (int place = 0; place < 50; ++place) {
      all.spawn([&, place]() -> task<> {
        const auto mine = co_await pool.acquire().or_fail();
        EXPECT_EQ(served++, place);
        EXPECT_NE(mine->get(), nullptr);
        co_await yield().or_fail();
      });
    }
  }).or_fail();
  EXPECT_EQ(made, 3);
  EXPECT_EQ(pool.idle(), 3U);
}

TASK_TEST(a_resource_pool, replaces_a_discarded_resource_for_the_next_waiter) {
  number_pool pool({.max_resources = 1}, counting());
  number_pool::lease broken = co_await pool.acquire().or_fail();
  co_await together([&]() -> task<> { EXPECT_EQ(*co_await pool.acquire().or_fail(), 2); },
                    [&]() -> task<> {
                      co_await until_waiting(pool, 1).or_fail();
                      broken.discard();
                      broken.discard();
                    })
      .or_fail();
  EXPECT_EQ(pool.in_use(), 0U);
  EXPECT_EQ(pool.idle(), 1U);
}

TASK_TEST(a_resource_pool, lets_the_next_waiter_try_when_making_fails_throws_or_is_cancelled) {
  int attempts = 0;
  number_pool pool({.max_resources = 1}, [&]() -> task<int> {
    const int attempt = ++attempts;
    if (attempt == 1) co_await sleep_for(forever).or_fail();
    if (attempt == 2) co_return std::errc::connection_refused;
    if (attempt == 3) throw std::runtime_error("broken");
    co_return attempt;
  });
  std::vector<error> failures;
  const auto borrow = [&]() -> task<> { failures.push_back((co_await pool.acquire()).error()); };
  co_await with_group([&](task_group& all) -> task<> {
    co_await with_group([&](task_group& first) -> task<> {
      first.spawn(borrow);
      co_await until([&] { return attempts == 1; }).or_fail();
      for (int i = 0; i < 3; ++i) all.spawn(borrow);
      co_await until_waiting(pool, 3).or_fail();
      first.cancel();
    }).or_fail();
  }).or_fail();
  EXPECT_EQ(failures.at(0), errc::cancelled);
  EXPECT_EQ(failures.at(1), std::errc::connection_refused);
  EXPECT_EQ(failures.at(2), errc::exception);
  EXPECT_FALSE(failures.at(3));
}

TASK_TEST(a_resource_pool, turns_away_whoever_finds_its_queue_full) {
  number_pool pool({.max_resources = 1, .max_waiters = 2}, counting());
  number_pool::lease held = co_await pool.acquire().or_fail();
  const auto borrow = [&]() -> task<> { EXPECT_TRUE(co_await pool.acquire()); };
  co_await together(borrow, borrow, [&]() -> task<> {
    co_await until_waiting(pool, 2).or_fail();
    const error refusal = (co_await pool.acquire()).error();
    EXPECT_EQ(refusal, errc::limit_exceeded);
    EXPECT_EQ(refusal.message(),
              "waiting for a resource: the pool has 1 in use and its queue of 2 is full");
    held.discard();
  }).or_fail();
}

TASK_TEST(a_resource_pool, says_what_was_waited_for_too_long) {
  number_pool pool({.max_resources = 1, .wait_timeout = 2ms, .name = "a number"}, counting());
  const number_pool::lease held = co_await pool.acquire().or_fail();
  const error late = (co_await pool.acquire()).error();
  EXPECT_EQ(late, errc::timed_out);
  EXPECT_EQ(late.message(),
            "waiting for a number: timed out after 0.002 s with the pool's 1 in use");
  EXPECT_EQ((co_await cancel_once_waiting(pool.acquire())).error(), errc::cancelled);
  EXPECT_EQ(pool.waiting(), 0U);
}

TASK_TEST(a_resource_pool, that_a_job_made_moves_with_its_idle_resources) {
  const auto use_on_both_shards = []() -> job<> {
    number_pool pool({}, counting());
    const auto borrow = [&]() -> task<> { EXPECT_EQ(*co_await pool.acquire().or_fail(), 1); };
    co_await call_on(0, borrow).or_fail();
    co_await call_on(1, borrow).or_fail();
  };
  co_await offload(use_on_both_shards).or_fail();
}

TEST(a_resource_pool, aborts_on_misuse) {
  const auto off_shard = []() -> task<> {
    number_pool pool({}, counting());
    (void)co_await pool.acquire();
    (void)co_await call_on(1, [&]() -> task<> { (void)co_await pool.acquire(); });
  };
  const auto destroy_under_a_lease = []() -> task<> {
    auto pool = std::make_unique<number_pool>(resource_pool_options{}, counting());
    const number_pool::lease held = co_await pool->acquire().or_fail();
    pool.reset();
  };
  const auto use_discarded = []() -> task<> {
    number_pool pool({}, counting());
    number_pool::lease held = co_await pool.acquire().or_fail();
    held.discard();
    ++*held;
  };
  EXPECT_DEATH(run_task(off_shard), "a resource pool or its lease was used off its shard");
  EXPECT_DEATH(run_task(destroy_under_a_lease), "a resource pool was destroyed while a task held");
  EXPECT_DEATH(run_task(use_discarded), "a lease was used after it was discarded");
  EXPECT_DEATH(number_pool({.max_resources = 0}, counting()), "must be at least 1");
}

}  // namespace
}  // namespace pinshard::test
