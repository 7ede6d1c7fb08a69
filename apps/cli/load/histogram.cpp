// The histogram's buckets.
#include "histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace load {
namespace {

constexpr unsigned precision_bits = 7;
constexpr std::uint64_t buckets_per_doubling = 1U << precision_bits;

/// A value's bucket is its leading eight bits, and how many bits follow them.
constexpr std::uint64_t bucket_of(std::uint64_t value) noexcept {
  const auto dropped = static_cast<unsigned>(std::bit_width(value >> (precision_bits + 1)));
  return (dropped * buckets_per_doubling) + (value >> dropped);
}

constexpr std::uint64_t largest_in(std::uint64_t bucket) noexcept {
  const std::uint64_t dropped = std::max<std::uint64_t>(bucket / buckets_per_doubling, 1) - 1;
  return ((bucket - (dropped * buckets_per_doubling) + 1) << dropped) - 1;
}

}  // namespace

histogram::histogram() : buckets_(bucket_of(pinshard::forever.count()) + 1) {}

void histogram::record(pinshard::duration latency, std::uint64_t times) noexcept {
  const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0));
  buckets_[bucket_of(value)] += times;
  count_ += times;
  largest_ = std::max(largest_, value);
}

void histogram::merge(const histogram& other) noexcept {
  std::ranges::transform(buckets_, other.buckets_, buckets_.begin(), std::plus());
  count_ += other.count_;
  largest_ = std::max(largest_, other.largest_);
}

pinshard::duration histogram::percentile(double fraction) const noexcept {
  const double rank = std::max(std::ceil(fraction * static_cast<double>(count_)), 1.0);
  std::uint64_t seen = 0;
  for (std::uint64_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) {
      return pinshard::duration(std::min(largest_in(bucket), largest_));
    }
  }
  return pinshard::duration(largest_);
}

}  // namespace load
