// Work that is only worth doing while a connection lasts.
#pragma once

#include "stream.hpp"

#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::detail {

/// Runs a task in an inner scope, which the stream's failure or the outer scope cancels. It runs
/// twice: to start the task, and after it.
class connection_scope : public wait {
 public:
  connection_scope(unstarted_task child, stream* watched) noexcept
      : child_(std::move(child)), watched_(watched) {}

 protected:
  connection_scope(connection_scope&&) noexcept = default;
  [[gnu::always_inline]] ~connection_scope() = default;  // as awaiter's

  unstarted_task& child() noexcept { return child_; }

 private:
  progress start() final {
    hand_over(*this);
    return progress::pending;
  }

  void run() noexcept final {
    if (child_) {
      watched_->cancel_on_failure(&inner_);
      child_.start(nest(inner_), *this);
      return;
    }
    watched_->cancel_on_failure(nullptr);
    leave_scope();
    if (failure() == errc::cancelled && watched_->failure()) set_failure(watched_->failure());
    suspension::run();
  }

  void interrupt() noexcept final { inner_.cancel(); }
  [[nodiscard]] wait_purpose purpose() const noexcept final { return {.inner = &inner_}; }

  unstarted_task child_;
  stream* watched_;
  scope inner_;
};

/// If `peer` is reset or cannot be written to, `work` is cancelled, and its errc::cancelled becomes
/// that failure. Only one at a time for a connection.
template <class T>
auto while_connected(tcp::connection& peer, task<T> work) {
  return task_awaiter<T, connection_scope>(std::move(work), &stream_of(peer));
}

}  // namespace pinshard::detail
