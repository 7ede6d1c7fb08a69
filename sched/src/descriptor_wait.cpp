// One poll request for each wait on a foreign descriptor.
#include <pinshard/sched/descriptor_wait.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {

descriptor_waiter::progress descriptor_waiter::start() {
  answered_ = false;
  shard::current().io().poll(*this, number_, wanted_);
  return progress::pending;
}

void descriptor_waiter::interrupt() noexcept {
  shard::current().io().cancel(*this);
}

void descriptor_waiter::on_result(int value) noexcept {
  answered_ = true;
  if (value < 0) set_failure(error::from_errno(-value, "waiting for a descriptor"));
}

void descriptor_waiter::on_settled() noexcept {
  if (!answered_) set_failure(errc::cancelled);
  complete();
}

}  // namespace pinshard::detail
