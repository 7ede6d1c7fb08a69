// Polls a foreign descriptor for a waiting task.
#include <pinshard/sched/descriptor_wait.hpp>

#include <pinshard/sched/detail/shard.hpp>

#include <poll.h>

namespace pinshard::detail {
namespace {

// io_uring ends every poll of a socket whose peer has stopped sending, even one that waits for room
// to write. All that is left is to ask again from time to time.
constexpr duration pause_when_half_closed = 1ms;

}  // namespace

descriptor_waiter::progress descriptor_waiter::start() {
  shard::current().io().poll(*this, number_, wanted_);
  return progress::pending;
}

void descriptor_waiter::interrupt() noexcept {
  interrupted_ = true;
  if (busy()) {
    shard::current().io().cancel(*this);
  } else {
    disarm();
    complete(errc::cancelled);
  }
}

void descriptor_waiter::on_result(int value) noexcept {
  answered_ = wanted_ == readiness::readable || value != POLLRDHUP;
  if (value < 0) set_failure(error::from_errno(-value, "waiting for a descriptor"));
}

void descriptor_waiter::on_settled() noexcept {
  if (answered_) {
    complete();
  } else if (interrupted_) {
    complete(errc::cancelled);
  } else {
    shard& here = shard::current();
    here.timers().arm(*this, here.turn_time() + pause_when_half_closed);
  }
}

void descriptor_waiter::on_deadline() noexcept {
  start();
}

}  // namespace pinshard::detail
