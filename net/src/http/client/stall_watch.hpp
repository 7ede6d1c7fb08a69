// A timeout that does not run out while the server is taking the request.
#pragma once

#include "../../tcp/stream.hpp"

#include <pinshard/sched/time.hpp>

namespace pinshard::detail::http1 {

/// A slow reader can take minutes to make room in a socket's buffer, and nothing reports the bytes
/// that it acknowledges meanwhile. So a wait is cut into parts, with a look after each. One that
/// ends within the first part costs no system call.
class stall_watch {
 public:
  explicit stall_watch(duration patience) noexcept : patience_(patience) {}

  [[nodiscard]] duration patience() const noexcept { return patience_; }

  /// The first call starts the watch.
  time_point next_look() noexcept {
    if (next_look_ == never && patience_ != forever) plan(1);
    return next_look_;
  }

  /// For when next_look() has come. Says whether to wait on.
  bool look_at(const stream& link) noexcept {
    if (parts_left_ == 0 && owed_ == 0) return false;
    const std::size_t owed = link.output_owed();
    if (std::exchange(owed_, owed) != owed) parts_left_ = parts;
    if (parts_left_ == 0) return false;
    plan(owed == 0 ? parts_left_ : 1);
    return true;
  }

 private:
  static constexpr int parts = 8;

  void plan(int count) noexcept {
    parts_left_ -= count;
    next_look_ = later_by(now(), patience_ / parts * count);
  }

  duration patience_;
  time_point next_look_ = never;
  std::size_t owed_ = 0;    // at the last look
  int parts_left_ = parts;  // after the next look
};

}  // namespace pinshard::detail::http1
