// Timers that are armed and cancelled in constant time, with no system call.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/detail/intrusive_list.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace pinshard::detail {

/// Belongs to the shard whose wheel it is armed on.
class timer : public list_node<timer> {
 public:
  void disarm() noexcept { unlink(); }

 protected:
  timer() = default;
  explicit timer(time_point deadline) noexcept : tick_(tick_at_or_after(deadline)) {}
  timer(timer&&) noexcept = default;
  ~timer() { disarm(); }

 private:
  friend class timer_wheel;

  /// Called with the timer disarmed. It may arm, disarm or destroy any timer.
  virtual void on_deadline() noexcept = 0;

  static constexpr unsigned tick_bits = 10;  // a tick is 1,024 ns

  static constexpr std::uint64_t nanoseconds_of(time_point time) noexcept {
    return static_cast<std::uint64_t>(time > time_point() ? time.time_since_epoch().count() : 0);
  }
  static constexpr std::uint64_t tick_at_or_after(time_point time) noexcept {
    return (nanoseconds_of(time) + (1U << tick_bits) - 1) >> tick_bits;
  }

  std::uint64_t tick_ = 0;
};

/// A hierarchical wheel with ticks of about a microsecond.
///
/// Read a tick as digits in base 64. A timer sits at the level of the highest digit in which its
/// tick differs from the wheel's, in the slot of that digit. So every timer of a level is due
/// before any of the next, and when the wheel reaches a slot its timers fall to lower levels: at
/// most once per level. Each slot remembers its earliest tick, so nobody wakes up only to move
/// them.
class timer_wheel {
 public:
  /// Replaces any earlier deadline of this timer. A timer never fires early.
  void arm(timer& alarm, time_point deadline) noexcept;
  /// For the deadline that the timer was made with.
  void arm(timer& alarm) noexcept;

  /// Fires what is due, earliest first, and says how many. A timer armed meanwhile for a time that
  /// has passed fires in the next call.
  std::size_t expire(time_point now) noexcept;

  /// Never later than next_deadline(), and costs one load.
  [[nodiscard]] time_point quiet_until() const noexcept { return quiet_until_; }

  /// When to call expire() next. After a timer was disarmed this may be early, but never late.
  [[nodiscard]] time_point next_deadline() noexcept;

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slots_per_level = 1U << digit_bits;
  static constexpr unsigned levels = 9;  // enough for every time_point

  struct slot {
    intrusive_list<timer> timers;
    std::uint64_t earliest = 0;
  };

  void place(timer& alarm) noexcept;
  slot* first_occupied() noexcept;

  time_point quiet_until_ = never;
  std::uint64_t tick_ = 0;
  std::uint32_t occupied_levels_ = 0;
  // A bit may stay set after its slot's last timer has left, which keeps disarm() an unlink.
  std::array<std::uint64_t, levels> occupied_slots_{};
  std::array<std::array<slot, slots_per_level>, levels> slots_;
};

}  // namespace pinshard::detail
