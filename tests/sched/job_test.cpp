// What a job can do, how it fails, and how cancellation follows it.
#include "../support/job_test.hpp"

#include <pinshard/sched/parallel.hpp>
#include <pinshard/sched/shared_channel.hpp>

#include <gmock/gmock.h>

#include <stdexcept>

namespace pinshard::test {
namespace {

using testing::ElementsAre;

static_assert(sendable<std::map<std::string, std::vector<std::optional<buffer>>>>);
static_assert(sendable<std::shared_ptr<const std::string>> && sendable<std::unique_ptr<int>>);
static_assert(sendable<std::tuple<duration, time_point, errc, result<int>>>);
static_assert(!sendable<std::shared_ptr<std::string>> && !sendable<const char*> && !sendable<int&>);
static_assert(!sendable<std::vector<std::string_view>> && !sendable<std::map<int, int*>>);
static_assert(!sendable<task<>> && !sendable<std::function<void()>>);
static_assert(sendable<std::tuple<std::nullptr_t, std::exception_ptr, std::error_condition,
                                  std::stop_token, std::bitset<8>, std::chrono::year_month_day>>);
static_assert(!sendable<std::shared_ptr<const std::vector<std::unique_ptr<int>>>>);
static_assert(sendable<std::shared_ptr<const shared_channel<std::unique_ptr<int>>>>);

template <class T, class... Holders>
constexpr bool as_sendable_as = ((sendable<Holders> == sendable<T>) && ...);
template <class T>
constexpr bool decides_for_its_holders =
    as_sendable_as<T, std::expected<T, int>, std::expected<void, T>, std::forward_list<T>,
                   std::unordered_multiset<T>, std::unordered_multimap<int, T>, std::stack<T>,
                   std::queue<T>, std::priority_queue<T>>;
static_assert(decides_for_its_holders<int> && decides_for_its_holders<int*>);

job<int> sum(std::vector<int> numbers) {
  int total = 0;
  for (const int number : numbers) {
    total += number;
    co_await checkpoint();
  }
  co_return total;
}

job<int> refuse() {
  co_return error(errc::closed, "no");
}

TASK_TEST(offload, gives_the_value_of_a_job_or_of_a_plain_function) {
  EXPECT_EQ(*co_await offload(sum, std::vector(3, 2)), 6);
  EXPECT_EQ(
      *co_await offload([](const std::string& text) { return text.size(); }, std::string("abc")),
      3U);
  const auto unwrap = [](std::unique_ptr<int> boxed) -> job<int> { co_return *boxed; };
  EXPECT_EQ(*co_await offload(unwrap, std::make_unique<int>(7)), 7);
  EXPECT_TRUE(co_await offload([] {}));
}

TASK_TEST(offload, brings_every_kind_of_failure_to_the_caller) {
  EXPECT_EQ((co_await offload(refuse)).error().message(), "no");
  EXPECT_EQ((co_await offload([] { return result<int>(errc::failed); })).error(), errc::failed);
  const auto throws = []() -> job<> {
    co_await sleep_for(1us).or_fail();
    throw std::logic_error("far away");
  };
  EXPECT_EQ((co_await offload(throws)).error().message(), "exception: far away");
  const auto passes_on = []() -> job<int> { co_return 1 + co_await refuse().or_fail(); };
  EXPECT_EQ((co_await offload(passes_on)).error(), errc::closed);
  const auto fails = []() -> job<> { co_await fail(errc::unsupported); };
  EXPECT_EQ((co_await offload(fails)).error(), errc::unsupported);
}

TASK_TEST(offload, resumes_the_caller_at_home_after_the_job_was_stolen) {
  co_await on_a_busy_shard(offload(leave, 0U)).or_fail();
  EXPECT_EQ(this_shard(), 0U);
  EXPECT_GE(counters_of(1)[shard_counter::jobs_stolen], 1U);
}

job<unsigned> do_everything() {
  co_await leave(0).or_fail();
  const time_point due = now() + 1ms;
  co_await sleep_until(due).or_fail();
  EXPECT_GE(now(), due);
  co_await yield().or_fail();
  EXPECT_EQ(*co_await offload(sum, std::vector(2, 2)), 4);
  EXPECT_EQ(*co_await []() -> task<int> { co_return 5; }(), 5);
  co_return co_await call_on(0, this_shard).or_fail();
}

TASK_TEST(a_job, sleeps_calls_a_shard_and_awaits_jobs_and_tasks_after_it_was_stolen) {
  EXPECT_EQ(*co_await on_a_busy_shard(do_everything()), 0U);
}

job<int> count_down(int depth) {
  if (depth == 0) co_return 0;
  co_return 1 + co_await count_down(depth - 1).or_fail();
}

TASK_TEST(a_job, can_recurse_far_deeper_than_a_stack) {
  EXPECT_EQ(*co_await offload(count_down, 200'000), 200'000);
}

job<int> fibonacci(int n) {
  if (n < 2) co_return n;
  int total = 0;
  const auto add = [&total](int m) -> task<> {
    const int part = co_await offload(fibonacci, m).or_fail();
    total += part;
  };
  co_await with_group([&](task_group& halves) {
    halves.spawn(add, n - 1);
    halves.spawn(add, n - 2);
  }).or_fail();
  co_return total;
}

TEST(a_job, forks_and_joins_through_a_group) {
  run_task([]() -> task<> { EXPECT_EQ(*co_await offload(fibonacci, 18), 2584); }, {.shards = 4});
}

TASK_TEST(a_group_of_jobs, cancels_the_others_when_one_fails) {
  const result<> outcome = co_await with_group([](task_group& all) {
    for (int i = 0; i < 8; ++i) all.spawn(toil);
    all.spawn([]() -> job<> {
      while (counters_of(1)[shard_counter::job_runs] == 0) co_await checkpoint();
      co_await fail(errc::unsupported);
    });
  });
  EXPECT_EQ(outcome.error(), errc::unsupported);
}

/// Each gets to another shard, says so, and then stays busy in its own way.
job<> leave_and_toil(shared_count arrived) {
  co_await leave(0).or_fail();
  ++*arrived;
  co_await toil().or_fail();
}
job<> leave_and_sleep(shared_count arrived) {
  co_await leave(0).or_fail();
  ++*arrived;
  co_await sleep_for(forever).or_fail();
}
job<> leave_and_call(shared_count arrived) {
  co_await leave(0).or_fail();
  co_await call_on(0, [&] { return ++*arrived, sleep_for(forever); }).or_fail();
}
job<> leave_and_offload(shared_count arrived) {
  co_await leave(0).or_fail();
  co_await offload(leave_and_sleep, std::move(arrived)).or_fail();
}

TASK_TEST(cancellation, follows_a_stolen_job_into_whatever_it_does) {
  for (const auto stay_busy :
       {leave_and_toil, leave_and_sleep, leave_and_call, leave_and_offload}) {
    const shared_count arrived = make_count();
    error outcome;
    co_await with_group([&](task_group& both) -> task<> {
      both.spawn([&]() -> task<> { outcome = (co_await offload(stay_busy, arrived)).error(); });
      while (*arrived == 0) co_await yield().or_fail();
      both.cancel();
    }).or_fail();
    EXPECT_EQ(outcome, errc::cancelled);
    EXPECT_EQ(arrived.use_count(), 1);
  }
}

TASK_TEST(cancellation, fails_the_next_wait_of_a_job_that_has_no_checkpoint) {
  const auto poll = []() -> job<> {
    for (;;) co_await sleep_for(0ns).or_fail();
  };
  EXPECT_EQ((co_await cancel_once_waiting(offload(poll))).error(), errc::cancelled);
}

TASK_TEST(cancellation, skips_a_plain_function_that_is_still_queued) {
  const shared_count calls = make_count();
  const auto count = [](const shared_count& made) { ++*made; };
  EXPECT_EQ((co_await cancel_once_waiting(offload(count, calls))).error(), errc::cancelled);
  EXPECT_EQ(*calls, 0);
}

TASK_TEST(cancellation, loses_to_a_value_and_spares_what_is_shielded) {
  const auto tidy_up = []() -> job<int> {
    EXPECT_EQ((co_await toil()).error(), errc::cancelled);
    co_return co_await shielded(sum(std::vector(3, 3))).or_fail();
  };
  EXPECT_EQ(*co_await cancel_once_waiting(offload(tidy_up)), 9);
}

TASK_TEST(a_deadline, ends_a_job_from_outside_and_from_within_another) {
  EXPECT_EQ((co_await within(2ms, offload(toil))).error(), errc::timed_out);
  EXPECT_EQ((co_await within(2ms, toil())).error(), errc::timed_out);
  const auto bounded = []() -> job<int> {
    co_await leave(0).or_fail();
    EXPECT_EQ((co_await within(2ms, toil())).error(), errc::timed_out);
    co_return co_await sum(std::vector(1, 1)).or_fail();
  };
  EXPECT_EQ(*co_await on_a_busy_shard(bounded()), 1);
}

TEST(a_job, that_touches_a_shards_state_aborts_even_on_that_shard) {
  static task_group* global = nullptr;
  const auto misuse = [] {
    return with_group([](task_group& all) {
      global = &all;
      return offload([] { global->cancel(); });
    });
  };
  EXPECT_DEATH(run_task(misuse, {.shards = 1}), "a job may be on any shard");
}

TASK_TEST(parallel_for, gives_the_values_in_the_order_of_the_range) {
  const auto scale = [](int number, const std::vector<int>& factors) {
    return number * factors[1];
  };
  const std::vector<int> scaled =
      co_await parallel_for(std::views::iota(0, 10'000), scale, std::vector(2, 3)).or_fail();
  EXPECT_TRUE(std::ranges::equal(scaled, std::views::iota(0, 10'000), {}, {},
                                 [](int number) { return number * 3; }));

  std::vector<std::vector<int>> rows(2, std::vector(2, 4));
  rows.emplace_back();
  EXPECT_THAT(*co_await parallel_for(std::move(rows), sum), ElementsAre(8, 8, 0));
  EXPECT_THAT(*co_await parallel_for(std::vector<std::vector<int>>(), sum), ElementsAre());
}

TASK_TEST(parallel_for, counts_up_to_a_bound_of_another_type) {
  const auto same = [](unsigned index) { return index; };
  EXPECT_THAT(*co_await parallel_for(std::views::iota(0U, std::size_t{3}), same),
              ElementsAre(0, 1, 2));
}

TASK_TEST(parallel_for, uses_every_shard) {
  const auto meet = [](int /*element*/, shared_count shards_seen) -> job<> {
    while ((*shards_seen |= 1 << this_shard()) != 0b11) co_await checkpoint();
  };
  EXPECT_TRUE(co_await parallel_for(std::views::iota(0, 2), meet, make_count()));
}

TASK_TEST(parallel_for, stops_at_the_first_failure_and_when_it_is_cancelled) {
  const auto fussy = [](std::int64_t number) -> result<> {
    if (number == 1000) return errc::unsupported;
    return {};
  };
  const auto endless = std::views::iota(std::int64_t{0}, std::int64_t{1} << 60U);
  EXPECT_EQ((co_await parallel_for(endless, fussy)).error(), errc::unsupported);
  EXPECT_EQ((co_await within(1ms, parallel_for(endless, [](std::int64_t) {}))).error(),
            errc::timed_out);
}

}  // namespace
}  // namespace pinshard::test
