// Waiting for an event, and setting it.
#include <pinshard/sched/event.hpp>

namespace pinshard {

event::~event() {
  detail::require(waiters_.empty(), "an event was destroyed while a task was waiting for it");
}

void event::set() noexcept {
  set_ = true;
  while (!waiters_.empty()) waiters_.front().complete();
}

event::waiter::progress event::waiter::start() {
  if (awaited_->set_) return progress::done;
  awaited_->waiters_.push_back(*this);
  return progress::pending;
}

}  // namespace pinshard
