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
const std::map<std::string_view, std::vector<counter>> must_reach{
    {"streams",
     {counter::moves_in, counter::read_pauses, counter::write_waits, counter::receive_shortages,
      counter::memory_squeezes, counter::accept_pauses}},
    {"streams-with-faults", {counter::moves_in, counter::accept_pauses}},
    {"native-streams",
     {counter::retransmissions, counter::fast_recoveries, counter::recovery_timeouts,
      counter::out_of_order_kept, counter::bad_checksums, counter::packets_forwarded}},
    {"restarts", {counter::moves_in, counter::packets_sent}},
    {"rudeness", {counter::moves_in, counter::idle_timeouts, counter::resets_sent}},
    {"ageing-cache", {}},
    {"interruptions", {counter::accepts, counter::jobs_started}},
    {"accepting", {counter::accept_pauses}},
    {"http",
     {counter::moves_in, counter::requests, counter::jobs_started, counter::retransmissions}},
    {"jobs", {counter::jobs_stolen, counter::job_overflows, counter::wake_ups, counter::lookouts}},
    {"stuck-shards", {counter::jobs_stolen, counter::lookouts}},
    {"messages", {counter::blocking_calls, counter::sleeps, counter::spins_rewarded}},
    {"caching", {}},
    {"shared-caching", {}},
};

class the_scenario : public testing::TestWithParam<scenario> {
 protected:
  void SetUp() override { set_log_level(log_level::off); }
  void TearDown() override { set_log_level(log_level::info); }
};

TEST_P(the_scenario, passes_its_fixed_seeds_and_reaches_what_it_is_for) {
  std::map<counter, std::uint64_t> reached;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const sim::report found = run(GetParam(), seed);
    ASSERT_TRUE(found) << found.failure.message() << "\nTo replay it: ./dev simulate --scenario "
                       << GetParam().name << " --seed " << seed;
    for (const counter each : must_reach.at(GetParam().name)) reached[each] += found.total(each);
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
