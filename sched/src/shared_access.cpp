// Joining and leaving a line that shards share.
#include <pinshard/sched/detail/shared_access.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {

void shared_access::enlist(waiter& joining) noexcept {
  joining.in_line_ = true;
  joining.access_ = this;
  joining.home_ = &shard::current();
}

void shared_access::waiter::complete(error failure) noexcept {
  in_line_ = false;
  unlink();
  set_failure(std::move(failure));
  home_->post_from_anywhere(*this);
}

// One that has left the line already is on its way home with its outcome, which wins.
void shared_access::waiter::interrupt() noexcept {
  const auto entered = access_->enter();
  if (in_line_) complete(errc::cancelled);
}

void shared_access::waiter::run() noexcept {
  leave_scope();
  suspension::run();
}

}  // namespace pinshard::detail
