// Keeps a warning whose cause may come again and again from filling the log.
#pragma once

#include <pinshard/reactor/clock.hpp>

namespace pinshard::detail {

/// For one thread.
class log_throttle {
 public:
  explicit log_throttle(duration interval) noexcept : interval_(interval) {}

  /// True the first time, and then at most once in each interval.
  [[nodiscard]] bool allows(time_point now) noexcept {
    if (now < next_) return false;
    next_ = now + interval_;
    return true;
  }

 private:
  duration interval_;
  time_point next_;
};

}  // namespace pinshard::detail
