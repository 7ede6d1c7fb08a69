// The load tool's latency histogram.
#include "../../apps/cli/load/histogram.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace load {
namespace {

using namespace std::chrono_literals;
using pinshard::duration;

TEST(a_histogram, is_never_low_and_less_than_one_percent_high) {
  std::mt19937_64 random(3);
  std::vector<duration> values(10'000);
  histogram first_half;
  histogram second_half;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = duration(random() >> (20 + (random() % 44)));
    (i < values.size() / 2 ? first_half : second_half).record(values[i]);
  }
  first_half.merge(second_half);
  std::ranges::sort(values);
  for (std::size_t sixteenths = 1; sixteenths <= 16; ++sixteenths) {
    const duration exact = values[(values.size() * sixteenths / 16) - 1];
    const duration given = first_half.percentile(static_cast<double>(sixteenths) / 16);
    EXPECT_GE(given, exact);
    EXPECT_LE(given, exact + (exact / 100));
  }
  EXPECT_EQ(first_half.percentile(1), values.back());
}

TEST(a_histogram, weighs_repeats_and_takes_the_extremes) {
  histogram latencies;
  EXPECT_EQ(latencies.percentile(0.5), 0ns);
  latencies.record(-1s);
  latencies.record(100ns, 98);
  latencies.record(pinshard::forever);
  EXPECT_EQ(latencies.count(), 100U);
  EXPECT_EQ(latencies.percentile(0), 0ns);
  EXPECT_EQ(latencies.percentile(0.99), 100ns);
  EXPECT_EQ(latencies.percentile(0.999), pinshard::forever);
}

}  // namespace
}  // namespace load
