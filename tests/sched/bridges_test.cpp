// Between coroutines and code that is not: promises, callbacks and plain threads.
#include "../support/job_test.hpp"

#include <pinshard/sched/promise.hpp>

#include <gmock/gmock.h>

#include <latch>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

TASK_TEST(a_promise, is_fulfilled_by_a_plain_thread_for_a_task_or_a_job) {
  auto [done, outcome] = make_promise<std::string>();
  const std::jthread other([done] { EXPECT_TRUE(done.set("far")); });
  const auto await_it = [](future<std::string> coming) -> job<std::string> {
    co_return co_await coming.get();
  };
  EXPECT_EQ(*co_await offload(await_it, std::move(outcome)), "far");
  EXPECT_FALSE(done.set("again"));
}

TASK_TEST(a_promise, carries_an_error_and_gives_its_result_once) {
  const auto [done, outcome] = make_promise();
  done.set(errc::unsupported);
  EXPECT_EQ((co_await outcome.get()).error(), errc::unsupported);
  EXPECT_EQ((co_await outcome.get()).error(), errc::closed);
}

TASK_TEST(a_promise, that_is_dropped_fails_its_future) {
  auto ends = make_promise<int>();
  const auto drop = [&] { std::jthread([dropped = std::move(ends.first)] {}).join(); };
  const auto await_it = [&]() -> task<> {
    EXPECT_THAT((co_await ends.second.get()).error().message(), HasSubstr("dropped"));
  };
  co_await together(await_it, drop).or_fail();
}

TASK_TEST(a_future, keeps_its_value_for_later_when_a_wait_times_out) {
  const auto [done, outcome] = make_promise<std::unique_ptr<int>>();
  EXPECT_EQ((co_await within(1ms, outcome.get())).error(), errc::timed_out);
  done.set(std::make_unique<int>(6));
  EXPECT_EQ(**co_await outcome.get(), 6);
}

TEST(a_promise, may_be_set_just_as_its_runtime_ends) {
  for (int round = 0; round < 200; ++round) {
    const auto [done, outcome] = make_promise();
    std::latch waiting(1);
    const std::jthread other([&] {
      waiting.wait();
      EXPECT_TRUE(done.set());
    });
    run_task([&] { return together([&] { return outcome.get(); }, [&] { waiting.count_down(); }); },
             {.shards = 1, .spin = 0ns});
  }
}

TASK_TEST(await_callback, takes_a_callback_from_another_thread_or_from_within_the_call) {
  std::jthread library;
  const auto later = [&](const promise<int>& done) {
    const std::function<void(int)> callback = [done](int value) { done.set(value); };
    library = std::jthread(callback, 1);
  };
  EXPECT_EQ(*co_await await_callback<int>(later), 1);
  EXPECT_EQ(*co_await await_callback<int>([](const promise<int>& done) { done.set(2); }), 2);
  EXPECT_EQ((co_await await_callback([](const promise<>& /*forgotten*/) {})).error(), errc::closed);
}

TASK_TEST(await_callback, asks_for_an_abort_when_cancelled_and_still_waits_for_the_callback) {
  std::latch aborted(1);
  std::jthread library;
  const auto start = [&](const promise<int>& done) {
    library = std::jthread([&, done] {
      aborted.wait();
      done.set(std::errc::interrupted);
    });
  };
  const auto outcome =
      co_await within(1ms, await_callback<int>(start, [&] { aborted.count_down(); }));
  EXPECT_EQ(outcome.error(), std::errc::interrupted);
}

TASK_TEST(await_callback, starts_nothing_in_a_cancelled_scope) {
  const auto start = [](const promise<>& /*done*/) { ADD_FAILURE() << "it was started"; };
  co_await with_group([&](task_group& scope) -> task<> {
    scope.cancel();
    EXPECT_EQ((co_await await_callback(start)).error(), errc::cancelled);
  }).or_fail();
}

TEST(a_plain_thread, runs_tasks_on_a_chosen_shard_and_jobs_on_any) {
  runtime shards = start_runtime({.shards = 2}).value();
  const runtime_handle handle = *shards.run(this_runtime);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned number = 0; number < 4; ++number) {
    threads.emplace_back([=] {
      for (unsigned round = 0; round < 200; ++round) {
        EXPECT_EQ(*handle.run_on(number % 2, this_shard), number % 2);
        EXPECT_EQ(*handle.offload([](unsigned value) { return value + 1; }, round), round + 1);
      }
    });
  }
}

TEST(a_plain_thread, has_its_job_run_while_shard_0_is_stuck_and_with_stealing_off) {
  runtime shards = start_runtime({.shards = 2}).value();
  const shared_count stage = make_count();
  const std::jthread sticking([&] {
    EXPECT_TRUE(*shards.run([&] { return ++*stage, block_until([&] { return *stage == 2; }); }));
  });
  ASSERT_TRUE(block_until([&] { return *stage == 1; }));
  EXPECT_EQ(*shards.handle().offload(this_shard), 1U);
  ++*stage;

  const runtime unstealing = start_runtime({.shards = 2, .steal = false}).value();
  for (int i = 0; i < 100; ++i) EXPECT_EQ(*unstealing.handle().offload(this_shard), 0U);
}

TASK_TEST(blocking_on_a_runtime, is_an_error_on_a_shard) {
  EXPECT_EQ(this_runtime().run([] {}).error(), std::errc::resource_deadlock_would_occur);
  EXPECT_THAT(this_runtime().offload([] {}).error().message(), HasSubstr("would block a shard"));
  co_return;
}

TEST(stopping_a_runtime, cancels_the_calls_of_plain_threads_and_refuses_later_ones) {
  std::optional<runtime> shards = start_runtime({.shards = 2}).value();
  const runtime_handle handle = shards->handle();
  const shared_count begun = make_count();
  const auto rest = [](shared_count count) -> job<> {
    ++*count;
    co_await sleep_for(forever).or_fail();
  };
  const std::jthread with_a_job(
      [&] { EXPECT_EQ(handle.offload(rest, begun).error(), errc::cancelled); });
  const std::jthread with_a_task([&] {
    EXPECT_EQ(handle.run([&] { return ++*begun, sleep_for(forever); }).error(), errc::cancelled);
  });
  EXPECT_TRUE(block_until([&] { return *begun == 2; }));
  shards.reset();
  EXPECT_EQ(handle.run([] {}).error(), errc::shutting_down);
}

}  // namespace
}  // namespace pinshard::test
