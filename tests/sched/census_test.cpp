// A census finds each strand, its frames and what it waits for, and a trace stays within bounds.
#include "../support/task_test.hpp"

#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/detail/trace_log.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <string_view>
#include <vector>

namespace pinshard::test {
namespace {

using detail::census;

/// The strands that have a frame of `function`.
std::vector<census::sighting> inside(const census& taken, std::string_view function) {
  std::vector<census::sighting> found;
  const auto is_wanted = [&](const std::source_location& frame) {
    return std::string_view(frame.function_name()).contains(function);
  };
  std::ranges::copy_if(taken.strands(), std::back_inserter(found), [&](const auto& each) {
    return std::ranges::any_of(taken.frames_of(each), is_wanted);
  });
  return found;
}

task<census> census_with(std::function<task<>()> work) {
  census taken;
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn(std::move(work));
    for (int turn = 0; turn != 8; ++turn) co_await yield().or_fail();
    taken = census::of_this_shard();
    all.cancel();
  }).or_fail();
  co_return taken;
}

task<> innermost(event& awaited) {
  co_await awaited.wait().or_fail();
}

task<> outermost(event& awaited) {
  co_await within(forever, innermost(awaited)).or_fail();
}

task<> nested(int depth) {
  if (depth == 0) {
    co_await sleep_for(forever).or_fail();
  } else {
    co_await nested(depth - 1).or_fail();
  }
}

task<> restless() {
  for (;;) co_await yield().or_fail();
}

TASK_TEST(a_census, follows_a_strand_through_inner_scopes_to_its_wait) {
  event never;
  const census taken = co_await census_with([&] { return outermost(never); }).or_fail();
  const auto found = inside(taken, "outermost");
  EXPECT_EQ(found.size(), 1U);
  for (const census::sighting& each : found) {
    EXPECT_STREQ(each.purpose.what, "an event");
    EXPECT_THAT(taken.frames_of(each).front().function_name(), testing::HasSubstr("innermost"));
    EXPECT_STREQ(taken.strands()[each.parent].purpose.what, "its group");
    EXPECT_NE(each.origin.spawned_at, nullptr);
  }
}

TASK_TEST(a_census, sees_into_a_shielded_task) {
  event finish;
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> { co_await shielded(innermost(finish)).or_fail(); });
    for (int turn = 0; turn != 8; ++turn) co_await yield().or_fail();
    EXPECT_EQ(inside(census::of_this_shard(), "innermost").size(), 1U);
    finish.set();
  }).or_fail();
}

TASK_TEST(a_census, finds_a_task_that_is_ready_to_run) {
  const auto found = inside(co_await census_with(restless).or_fail(), "restless");
  EXPECT_EQ(found.size(), 1U);
  for (const census::sighting& each : found) EXPECT_STREQ(each.purpose.what, "its turn");
}

TASK_TEST(a_census, keeps_only_the_innermost_frames_of_a_deep_strand) {
  const auto found = inside(co_await census_with([] { return nested(40); }).or_fail(), "nested");
  EXPECT_EQ(found.size(), 1U);
  for (const census::sighting& each : found) EXPECT_EQ(each.frame_count, census::max_frames);
}

TASK_TEST(a_census, stops_at_its_limit_for_one_source_and_still_sees_the_next) {
  event never;
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> {
      co_await call_on(this_shard(), [&] { return outermost(never); }).or_fail();
    });
    for (int turn = 0; turn != 8; ++turn) co_await yield().or_fail();
    for (std::size_t each = 0; each != census::max_strands; ++each) all.spawn([] {});
    const census taken = census::of_this_shard();
    EXPECT_EQ(taken.strands().size(), census::most_for_a_source + 1);
    EXPECT_GT(taken.left_out(), 0U);
    EXPECT_EQ(inside(taken, "outermost").size(), 1U);
    all.cancel();
  }).or_fail();
}

TASK_TEST(a_trace, ends_when_its_log_is_full) {
  detail::shard& here = detail::shard::current();
  const auto log = std::make_shared<detail::trace_log>(10);
  log->begin(here.tally(), now() + patience);
  here.trace_into(log);
  for (int turn = 0; turn != 20; ++turn) co_await yield().or_fail();
  EXPECT_EQ(log->events().size(), 10U);
  EXPECT_EQ(here.trace(), nullptr);
}

TASK_TEST(a_trace, ends_at_its_time) {
  detail::shard& here = detail::shard::current();
  const auto log = std::make_shared<detail::trace_log>(1000);
  log->begin(here.tally(), now());
  here.trace_into(log);
  for (int turn = 0; turn != 20; ++turn) co_await yield().or_fail();
  EXPECT_EQ(log->events().size(), 1U);
  EXPECT_EQ(here.trace(), nullptr);
}

}  // namespace
}  // namespace pinshard::test
