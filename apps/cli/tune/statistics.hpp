// Medians, and how far they can be trusted.
#pragma once

#include "measurement.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace tune {

/// With fewer, even the whole range of the samples holds the median less than 95% of the time.
inline constexpr std::size_t min_samples = 6;
inline constexpr std::size_t max_samples = 1000;

struct estimate {
  double median;
  double low;
  double high;
};

/// Of at least one sample.
[[nodiscard]] double median_of(std::vector<double> samples);
/// Each figure by itself, of at least one run.
[[nodiscard]] measurement median_of(std::span<const measurement> runs);

/// With a confidence interval of at least 95%, from min_samples to max_samples. It rests on
/// ranks alone, because the noise of a busy machine is far from normal.
[[nodiscard]] estimate estimate_median(std::vector<double> samples);

}  // namespace tune
