// Reading the clock, sleeping and giving way.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/detail/timer_wheel.hpp>
#include <pinshard/sched/detail/awaiter.hpp>

namespace pinshard {

/// The shard's monotonic time. Only on a shard.
[[nodiscard]] time_point now() noexcept;

namespace detail {

class [[nodiscard("a sleep does nothing until it is awaited")]] sleeper final
    : public awaiter<sleeper, void>,
      private timer {
 public:
  static constexpr audience awaited_by = audience::tasks_and_jobs;

  explicit sleeper(time_point deadline) noexcept : timer(deadline) {}

 private:
  progress start() override;
  void interrupt() noexcept override;
  void on_deadline() noexcept override;
  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a timer"}; }
};

class [[nodiscard("yield() does nothing until it is awaited")]] yielder final
    : public awaiter<yielder, void> {
 public:
  static constexpr audience awaited_by = audience::tasks_and_jobs;

 private:
  progress start() override {
    schedule(*this);
    return progress::pending;
  }
  void interrupt() noexcept override { set_failure(errc::cancelled); }
  void run() noexcept override;
};

}  // namespace detail

/// Never ends early, unless it is cancelled.
inline detail::sleeper sleep_until(time_point deadline) noexcept {
  return detail::sleeper(deadline);
}

/// Counts from this call. `sleep_for(forever)` waits to be cancelled.
inline detail::sleeper sleep_for(duration span) noexcept {
  return sleep_until(later_by(now(), span));
}

/// Lets I/O, timers and the other ready tasks have a turn. Fails if the task is cancelled.
inline detail::yielder yield() noexcept {
  return {};
}

}  // namespace pinshard
