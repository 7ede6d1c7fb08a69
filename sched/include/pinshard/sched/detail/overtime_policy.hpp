// Decides how far a turn may go beyond the tasks that were ready when it began.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <algorithm>
#include <cstddef>

namespace pinshard::detail {

/// A turn reads the clock twice, which costs as much as several switches between tasks. So tasks
/// that have kept waking each other for many quick turns earn a step of overtime with each further
/// one. All is lost when a turn is slow, the queue runs dry or I/O, a timer or mail adds to it, so
/// ordinary code has none.
class overtime_policy {
 public:
  static constexpr duration quick_turn = 4us;
  static constexpr std::size_t turns_to_qualify = 32;
  static constexpr std::size_t max_steps = 64;
  /// Bounds the overrun of tasks whose steps suddenly get longer.
  static constexpr std::size_t steps_between_looks = 16;

  void begin_turn(std::size_t ready) noexcept {
    if (ready != left_ready_) streak_ = 0;
  }

  [[nodiscard]] std::size_t steps() const noexcept {
    return std::max(streak_, turns_to_qualify) - turns_to_qualify;
  }

  void end_turn(duration turn, std::size_t ready) noexcept {
    left_ready_ = ready;
    const bool unbroken = ready != 0 && turn < quick_turn;
    streak_ = unbroken ? std::min(streak_ + 1, turns_to_qualify + max_steps) : 0;
  }

 private:
  std::size_t streak_ = 0;
  std::size_t left_ready_ = 0;
};

}  // namespace pinshard::detail
