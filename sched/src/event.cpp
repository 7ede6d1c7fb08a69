// Waiting for an event, and setting it.
#include <pinshard/sched/event.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard {

event::~event() {
  detail::require(waiters_.empty(), "an event was destroyed while a task was waiting for it");
}

void event::require_waiters_home() const noexcept {
  if (waiters_.empty()) return;
  waiters_home_->require_current(
      "an event was used off its waiters' shard: reach it with call_on()");
}

void event::set() noexcept {
  require_waiters_home();
  set_ = true;
  while (!waiters_.empty()) waiters_.front().complete();
}

event::waiter::progress event::waiter::start() {
  if (awaited_->set_) return progress::done;
  awaited_->require_waiters_home();
  awaited_->waiters_home_ = &detail::shard::current();
  awaited_->waiters_.push_back(*this);
  return progress::pending;
}

}  // namespace pinshard
