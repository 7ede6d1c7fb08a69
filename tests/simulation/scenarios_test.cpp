// The fixed set of seeds: that they pass, that they repeat, and that they reach what they are for.
#include "scenarios/scenarios.hpp"
#include "scenarios/scale.hpp"

#include <pinshard/net/log.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

namespace pinshard::scenarios {

void PrintTo(const scenario& shown, std::ostream* out) {
  std::string name(shown.name);
  std::ranges::replace(name, '-', '_');
  *out << name;
}

namespace {

#ifdef PINSHARD_SANITIZED
constexpr std::uint64_t seeds = 60;
#else
constexpr std::uint64_t seeds = 1000;
#endif

/// A scenario that no longer gets so far would pass without testing much. The caches have no
/// counters here, and answer for themselves by finding the faults that are planted in them.
const std::map<std::string_view, std::vector<shard_counter>> must_reach{
    {"streams",
     {shard_counter::moves_in, shard_counter::read_pauses, shard_counter::write_waits,
      shard_counter::receive_shortages, shard_counter::memory_squeezes,
      shard_counter::accept_pauses}},
    {"streams-with-faults", {shard_counter::moves_in, shard_counter::accept_pauses}},
    {"native-streams",
     {shard_counter::retransmissions, shard_counter::fast_recoveries,
      shard_counter::recovery_timeouts, shard_counter::out_of_order_kept,
      shard_counter::bad_checksums, shard_counter::packets_forwarded}},
    {"restarts", {shard_counter::moves_in, shard_counter::packets_sent}},
    {"rudeness",
     {shard_counter::moves_in, shard_counter::idle_timeouts, shard_counter::resets_sent}},
    {"ageing-cache", {}},
    {"interruptions", {shard_counter::accepts, shard_counter::jobs_started}},
    {"accepting", {shard_counter::accept_pauses}},
    {"http",
     {shard_counter::moves_in, shard_counter::requests, shard_counter::jobs_started,
      shard_counter::retransmissions}},
    {"jobs",
     {shard_counter::jobs_stolen, shard_counter::job_overflows, shard_counter::wake_ups,
      shard_counter::lookouts}},
    {"stuck-shards", {shard_counter::jobs_stolen, shard_counter::lookouts}},
    {"messages",
     {shard_counter::blocking_calls, shard_counter::sleeps, shard_counter::spins_rewarded}},
    {"caching", {}},
    {"shared-caching", {}},
};

class the_scenario : public testing::TestWithParam<scenario> {
 protected:
  void SetUp() override { set_log_level(log_level::off); }
  void TearDown() override { set_log_level(log_level::info); }
};

TEST_P(the_scenario, passes_its_fixed_seeds_and_reaches_what_it_is_for) {
  std::map<shard_counter, std::uint64_t> reached;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const sim::report found = run(GetParam(), seed);
    ASSERT_TRUE(found) << found.failure.message() << "\nTo replay it: ./dev simulate --scenario "
                       << GetParam().name << " --seed " << seed;
    for (const shard_counter each : must_reach.at(GetParam().name))
      reached[each] += found.total(each);
  }
  for (const auto& [which, count] : reached) EXPECT_GT(count, 0U) << name_of(which);
}

TEST_P(the_scenario, does_the_same_for_a_seed_whatever_ran_before_and_whatever_is_logged) {
  constexpr std::uint64_t count = seeds / 10;
  std::map<std::uint64_t, std::uint64_t> digests;
  for (std::uint64_t seed = 1; seed <= count; ++seed) digests[seed] = run(GetParam(), seed).digest;
  set_log_level(log_level::debug);
  std::set<std::uint64_t> distinct;
  for (std::uint64_t seed = count; seed != 0; --seed) {
    EXPECT_EQ(run(GetParam(), seed).digest, digests[seed]) << seed;
    distinct.insert(digests[seed]);
  }
  EXPECT_EQ(distinct.size(), count);
}

INSTANTIATE_TEST_SUITE_P(each, the_scenario, testing::ValuesIn(all().begin(), all().end()),
                         testing::PrintToStringParamName());

#ifndef PINSHARD_SANITIZED  // it only counts, and would count the same
TEST(stealing, costs_far_less_per_job_than_the_square_of_the_shards) {
  const std::vector<cost_curve> curves = measure_stealing().value();
  for (const cost_curve& each : curves)
    EXPECT_LT(each.exponent(), largest_exponent) << table_of(curves);
  EXPECT_GT(curves.front().points.back().share_stolen, 0.5);
}
#endif

}  // namespace
}  // namespace pinshard::scenarios
