// Calls between shards.
#include <pinshard/sched/shards.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard {

unsigned this_shard() noexcept {
  return detail::shard::current().index();
}

unsigned shard_count() noexcept {
  return detail::shard::current().shard_count();
}

const counters& counters_of(unsigned shard) noexcept {
  return detail::shard::current().sibling(shard).tally();
}

std::uint64_t random_bits() noexcept {
  return detail::shard::current().random_bits();
}

namespace detail {

shard_call_base::progress shard_call_base::start() {
  shard& here = shard::current();
  require(callee_ < here.shard_count(), "call_on() needs a shard's number, below shard_count()");
  home_ = here.index();
  replies_due_ = 1;
  here.post(callee_, request());
  return progress::pending;
}

void shard_call_base::interrupt() noexcept {
  ++replies_due_;
  shard::current().post(callee_, cancellation());
}

void shard_call_base::answer(message answered) noexcept {
  shard::current().post(home_, answered == message::request ? request_reply_ : cancellation_reply_);
}

void shard_call_base::take_reply() noexcept {
  if (--replies_due_ != 0) return;
  leave_scope();
  set_failure(take_failure());
  hand_over(*this);
}

}  // namespace detail
}  // namespace pinshard
