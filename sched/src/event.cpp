// Waiting for an event, and setting it.
#include <pinshard/sched/event.hpp>

namespace pinshard {
namespace {

constexpr const char* off_shard =
    "an event was used off its waiters' shard: reach it with call_on()";

}  // namespace

event::~event() {
  detail::require(waiters_.empty(), "an event was destroyed while a task was waiting for it");
}

void event::set() noexcept {
  if (!waiters_.empty()) waiters_home_.check(off_shard);
  set_ = true;
  while (!waiters_.empty()) waiters_.front().complete();
}

event::waiter::progress event::waiter::start() {
  if (awaited_->set_) return progress::done;
  if (awaited_->waiters_.empty()) awaited_->waiters_home_ = {};
  awaited_->waiters_home_.claim(off_shard);
  awaited_->waiters_.push_back(*this);
  return progress::pending;
}

}  // namespace pinshard
