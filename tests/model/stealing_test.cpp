// The real job queue, and the real protocol of parking and waking, under every interleaving.
#include "cases.hpp"

#include <gtest/gtest.h>

namespace model {
namespace {

template <class Case>
void check(const Case& given) {
  const report found = explore(given);
  EXPECT_EQ(found.violation, "");
  EXPECT_NE(found.ends, 0U);
  testing::Test::RecordProperty("states", std::to_string(found.states));
}

constexpr shard_plan sleeper{.spins = false, .starts_asleep = true};

TEST(the_queue, gives_each_job_once_to_its_owner_or_to_a_thief) {
  check(queue_case{.capacity = 4, .owner = "+++-+-+--", .thieves = 2, .attempts = 1});
}

TEST(the_queue, reuses_a_slot_that_a_thief_is_still_reading) {
  check(queue_case{.capacity = 2, .owner = "+-+-+-++", .thieves = 1, .attempts = 3});
  check(queue_case{.capacity = 2, .owner = "+-+-++", .thieves = 2, .attempts = 1});
}

TEST(the_queue, overflows_while_thieves_take_from_it) {
  check(queue_case{.capacity = 2, .owner = "++++--+-", .thieves = 2, .attempts = 1});
}

TEST(parking, misses_no_job_from_outside) {
  check(protocol_case{
      .shards = {{.io = own_io::brief}}, .outside_pushes = 3, .time = timing::frozen});
}

TEST(parking, misses_no_job_from_outside_when_each_job_holds_its_shard) {
  check(protocol_case{.shards = {sleeper, sleeper},
                      .outside_pushes = 2,
                      .jobs_stick = true,
                      .time = timing::frozen});
}

TEST(parking, misses_no_backlog) {
  check(protocol_case{.shards = {{.pushes = 2, .declares_backlog = true, .sticks = true}, {}},
                      .time = timing::frozen});
}

TEST(parking, misses_no_overflow) {
  check(
      protocol_case{.shards = {{.pushes = 3, .sticks = true}, {.spins = false}}, .spare_moves = 0});
}

TEST(a_stuck_shard, has_its_job_taken_though_it_declares_nothing) {
  check(protocol_case{.shards = {{.pushes = 1, .sticks = true}, {.io = own_io::brief}},
                      .time = timing::free});
}

TEST(a_lookout, that_finds_work_of_its_own_leaves_another_in_its_place) {
  check(protocol_case{.shards = {{.pushes = 1, .sticks = true},
                                 {.io = own_io::sticks, .spins = false, .starts_asleep = true},
                                 sleeper},
                      .spare_moves = 0});
}

TEST(two_working_shards, run_each_job_once_and_then_both_sleep) {
  check(protocol_case{.shards = {{.pushes = 1}, {.io = own_io::brief}}, .spare_moves = 0});
  check(protocol_case{.shards = {{.pushes = 2, .declares_backlog = true}, {}},
                      .time = timing::frozen,
                      .spare_moves = 0});
}

}  // namespace
}  // namespace model
