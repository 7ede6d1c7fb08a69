// Waiting for the first of several things.
#include "../support/task_test.hpp"

#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/race.hpp>

#include <memory>
#include <stdexcept>

namespace pinshard::test {
namespace {

task<std::unique_ptr<int>> box_after_a_turn(int value) {
  co_await yield().or_fail();
  co_return std::make_unique<int>(value);
}

TASK_TEST(a_race, gives_the_winner_after_the_losers_have_ended) {
  bool cleaned_up = false;
  const auto slow_to_stop = [&]() -> task<> {
    const result<> slept = co_await sleep_for(forever);
    co_await shielded(yield()).or_fail();
    cleaned_up = true;
    co_await slept.or_fail();
  };
  auto [wait, box, callable] =
      co_await race(sleep_for(forever), box_after_a_turn(7), slow_to_stop).or_fail();
  EXPECT_EQ(wait.error(), errc::cancelled);
  EXPECT_EQ(**box, 7);
  EXPECT_EQ(callable.error(), errc::cancelled);
  EXPECT_TRUE(cleaned_up);
  EXPECT_TRUE(co_await yield());
}

TASK_TEST(a_race, fails_with_the_failure_or_the_exception_that_ends_it) {
  const auto broken = []() -> result<int> { return std::errc::broken_pipe; };
  EXPECT_EQ((co_await race(sleep_for(forever), broken)).error(), std::errc::broken_pipe);
  EXPECT_EQ((co_await race([] { throw std::runtime_error("broken"); })).error(), errc::exception);
}

TASK_TEST(a_race, keeps_a_value_that_comes_together_with_a_failure) {
  channel<int> line(0);
  const auto send_and_break = [&]() -> result<> {
    EXPECT_TRUE(line.try_send(1));
    return std::errc::broken_pipe;
  };
  auto [received, failed] = co_await race(line.receive(), send_and_break).or_fail();
  EXPECT_EQ(*received, 1);
  EXPECT_EQ(failed.error(), std::errc::broken_pipe);
}

TASK_TEST(a_race, takes_only_from_the_first_of_those_that_are_ready_at_its_start) {
  channel<int> left(1);
  channel<int> right(1);
  EXPECT_TRUE(left.try_send(1));
  EXPECT_TRUE(right.try_send(2));
  auto [first, second] = co_await race(left.receive(), right.receive()).or_fail();
  EXPECT_EQ(*first, 1);
  EXPECT_EQ(second.error(), errc::cancelled);
  EXPECT_EQ(right.size(), 1U);
}

TASK_TEST(a_race, keeps_every_value_when_several_end_together) {
  channel<int> left(0);
  channel<int> right(0);
  auto [first, second, sent] = co_await race(left.receive(), right.receive(), [&] {
                                 EXPECT_TRUE(right.try_send(2));
                                 EXPECT_TRUE(left.try_send(1));
                               }).or_fail();
  EXPECT_EQ(*first, 1);
  EXPECT_EQ(*second, 2);
}

TASK_TEST(a_race, fails_when_its_caller_is_cancelled_before_anything_has_ended) {
  const auto endless = [] { return race(sleep_for(forever), sleep_for(forever)); };
  EXPECT_EQ((co_await cancel_once_waiting(endless)).error(), errc::cancelled);
  EXPECT_EQ((co_await within(1ms, endless)).error(), errc::timed_out);
}

TASK_TEST(a_race, lets_a_value_that_is_already_there_beat_the_cancellation_of_its_caller) {
  channel<int> line(0);
  int received = 0;
  co_await with_group([&](task_group& all) {
    all.spawn([&]() -> task<> {
      auto [slow, value] = co_await race(sleep_for(forever), line.receive()).or_fail();
      received = *value;
    });
    all.spawn([&]() -> task<> {
      while (!line.try_send(7)) co_await yield().or_fail();
      all.cancel();
    });
  }).or_fail();
  EXPECT_EQ(received, 7);
}

}  // namespace
}  // namespace pinshard::test
