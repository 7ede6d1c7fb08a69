// Counts replies over time, in constant memory.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace load {

/// Nobody knows beforehand how long a run takes, with its slow replies or a Ctrl-C. So the
/// intervals start narrow, and double in width whenever they run out.
class timeline {
 public:
  void record(pinshard::duration since_start) noexcept;
  void merge(timeline other) noexcept;

  /// Replies a second in each interval, for a run that took `elapsed`.
  [[nodiscard]] std::vector<double> rates(pinshard::duration elapsed) const;

 private:
  void widen_to_hold(pinshard::duration since_start) noexcept;
  void widen() noexcept;

  pinshard::duration width_ = std::chrono::microseconds(10);
  std::array<std::uint64_t, 100> counts_{};
};

}  // namespace load
