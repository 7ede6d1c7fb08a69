// Counts latencies in constant memory.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <cstdint>
#include <vector>

namespace load {

/// Each doubling has 128 buckets, so a percentile is less than 1% too high, and never too low.
class histogram {
 public:
  histogram();

  void record(pinshard::duration latency, std::uint64_t times = 1) noexcept;
  void merge(const histogram& other) noexcept;

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  /// The latency that `fraction` of the requests did not exceed. 1 gives the exact maximum.
  [[nodiscard]] pinshard::duration percentile(double fraction) const noexcept;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  std::uint64_t largest_ = 0;
};

}  // namespace load
