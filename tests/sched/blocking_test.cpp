// Calls that block, on the runtime's pool of threads.
#include "../support/job_test.hpp"

#include <pinshard/sched/blocking.hpp>

#include <sched.h>

#include <latch>
#include <stdexcept>

namespace pinshard::test {
namespace {

int allowed_cpus() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  return CPU_COUNT(&allowed);
}

TASK_TEST(run_blocking, gives_a_value_an_error_or_an_exception_to_a_task_or_a_job) {
  EXPECT_NE(*co_await run_blocking(std::this_thread::get_id), std::this_thread::get_id());
  EXPECT_EQ(**co_await run_blocking([](auto box) { return box; }, std::make_unique<int>(3)), 3);
  EXPECT_EQ((co_await run_blocking([] { return result<int>(errc::closed); })).error(),
            errc::closed);
  EXPECT_EQ((co_await run_blocking([] { throw std::logic_error("slow"); })).error().message(),
            "exception: slow");
  const auto in_a_job = []() -> job<int> { co_return co_await run_blocking([] { return 4; }); };
  EXPECT_EQ(*co_await offload(in_a_job), 4);
}

TEST(a_blocking_thread, may_use_every_cpu_and_is_used_again) {
  const int all = allowed_cpus();
  run_task([&]() -> task<> {
    EXPECT_EQ(*co_await run_blocking(allowed_cpus), all);
    const auto first = *co_await run_blocking(std::this_thread::get_id);
    for (int i = 0; i < 100; ++i)
      EXPECT_EQ(*co_await run_blocking(std::this_thread::get_id), first);
  });
}

TEST(a_full_blocking_pool, makes_callers_wait_and_leaves_the_frameworks_own_lane_running) {
  constexpr int threads = 3;
  constexpr int calls = 20;
  std::latch released(1);
  std::atomic<int> begun = 0;
  const auto slow_call = [&] {
    ++begun;
    released.wait();
  };
  const auto fill = [&](task_group& all) -> task<> {
    for (int i = 0; i < calls; ++i) all.spawn([&] { return run_blocking(slow_call); });
    co_await until([&] { return begun == threads; }).or_fail();
    EXPECT_EQ(queue_depths_of(0).blocking_calls, std::size_t{calls - threads});
    EXPECT_TRUE(
        co_await within(patience / 2, detail::run_blocking_in(detail::lane::framework, [] {})));
    EXPECT_EQ(begun, threads);
    released.count_down();
  };
  run_task([&] { return with_group(fill); }, {.shards = 1, .blocking_threads = threads});
  EXPECT_EQ(begun, calls);
}

TEST(cancelling_blocking_calls, withdraws_one_that_waits_and_waits_for_one_that_has_begun) {
  std::latch released(1);
  std::atomic<int> begun = 0;
  const auto slow_call = [&] {
    ++begun;
    released.wait();
    return 9;
  };
  const auto cancel_both = [&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> { EXPECT_EQ(*co_await run_blocking(slow_call), 9); });
    all.spawn([&]() -> task<> {
      EXPECT_EQ((co_await run_blocking(slow_call)).error(), errc::cancelled);
      released.count_down();
    });
    co_await until([&] { return begun == 1; }).or_fail();
    all.cancel();
  };
  run_task([&] { return with_group(cancel_both); }, {.shards = 1, .blocking_threads = 1});
  EXPECT_EQ(begun, 1);
}

}  // namespace
}  // namespace pinshard::test
