// How tasks give values and errors, and when their frames go.
#include "../support/task_test.hpp"

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace pinshard::test {
namespace {

task<int> half_of(int number) {
  if (number % 2 != 0) co_return error(errc::invalid_argument, "odd");
  co_return number / 2;
}

task<int> quarter_of(int number, int& alive) {
  const tracer local(alive);
  const int half = co_await half_of(number).or_fail();
  co_await yield().or_fail();
  co_return co_await half_of(half);
}

TASK_TEST(tasks, give_a_value_or_an_error) {
  EXPECT_EQ(*co_await half_of(8), 4);
  EXPECT_EQ((co_await half_of(7)).error().message(), "odd");
}

TASK_TEST(tasks, end_at_a_failing_or_fail_with_their_locals_destroyed) {
  int alive = 0;
  EXPECT_EQ(*co_await quarter_of(8, alive), 2);
  EXPECT_EQ((co_await quarter_of(7, alive)).error(), errc::invalid_argument);
  EXPECT_EQ((co_await quarter_of(6, alive)).error(), errc::invalid_argument);
  EXPECT_EQ(alive, 0);
}

TASK_TEST(tasks, fail_without_throwing_and_go_no_further) {
  bool went_on = false;
  const result<> outcome = co_await [&]() -> task<> {
    try {
      co_await fail(errc::closed);
      went_on = true;
    } catch (...) {
      went_on = true;
    }
  }();
  EXPECT_EQ(outcome.error(), errc::closed);
  EXPECT_FALSE(went_on);
}

TASK_TEST(tasks, unwrap_a_plain_result_too) {
  const auto doubled = [](result<int> given) -> task<int> {
    co_return 2 * co_await given.or_fail();
  };
  EXPECT_EQ(*co_await doubled(4), 8);
  EXPECT_EQ((co_await doubled(errc::closed)).error(), errc::closed);
}

TASK_TEST(tasks, return_values_that_are_converted_braced_or_move_only) {
  EXPECT_EQ(*co_await []() -> task<std::string> { co_return "text"; }(), "text");
  const auto braced = []() -> task<std::vector<int>> { co_return {1, 2}; };
  EXPECT_EQ(*co_await braced(), (std::vector{1, 2}));
  const auto pointer = []() -> task<std::unique_ptr<int>> {
    auto made = std::make_unique<int>(5);
    co_return made;
  };
  EXPECT_EQ(*co_await pointer().or_fail(), 5);
}

TASK_TEST(tasks, turn_an_escaping_exception_into_an_error_that_keeps_it) {
  const result<int> outcome = co_await []() -> task<int> {
    co_await yield().or_fail();
    throw std::range_error("too far");
  }();
  EXPECT_EQ(outcome.error(), errc::exception);
  EXPECT_THROW(std::rethrow_exception(outcome.error().exception()), std::range_error);
}

TASK_TEST(tasks, that_are_never_awaited_do_not_run_and_are_freed) {
  int alive = 0;
  bool ran = false;
  const auto note = [](tracer /*argument*/, bool& flag) -> task<> {
    flag = true;
    co_return;
  };
  {
    const task<> unstarted = note(tracer(alive), ran);
    EXPECT_EQ(alive, 1);
    co_await yield().or_fail();
  }
  EXPECT_EQ(alive, 0);
  EXPECT_FALSE(ran);
}

TEST(tasks, take_their_frames_from_the_pool_once_it_is_warm) {
  const auto body = []() -> task<> {
    int alive = 0;
    (void)co_await quarter_of(8, alive);
    const std::uint64_t misses = count_of(shard_counter::pool_misses);
    for (int i = 0; i < 1000; ++i) (void)co_await quarter_of(8, alive);
    EXPECT_GT(misses, 0U);
    EXPECT_EQ(count_of(shard_counter::pool_misses), misses);
  };
  run_task(body, {.shards = 1, .pool_size = 65'536});
}

TEST(tasks, abort_with_a_message_when_misused) {
  const auto await_twice = []() -> task<> {
    task<int> once = half_of(2);
    (void)co_await std::move(once);
    (void)co_await std::move(once);  // NOLINT(bugprone-use-after-move)
  };
  EXPECT_DEATH(run_task(await_twice), "a task was awaited twice");
  EXPECT_DEATH((void)now(), "this needs a shard");
}

}  // namespace
}  // namespace pinshard::test
