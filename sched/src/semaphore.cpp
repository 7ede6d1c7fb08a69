// Lending units, and handing those that come back straight to the next waiter.
#include <pinshard/sched/semaphore.hpp>

#include <pinshard/sched/detail/shard.hpp>

#include <fmt/format.h>

namespace pinshard {
namespace {

bool in_a_job() noexcept {
  const detail::shard* here = detail::shard::current_or_null();
  return here != nullptr && here->in_a_job();
}

}  // namespace

constinit const semaphore::complaints semaphore::own_complaints{
    .off_shard = "a semaphore or its permit was used off its shard: reach it with call_on()",
    .destroyed_in_use = "a semaphore was destroyed while a task held a permit or waited for one"};

semaphore::semaphore(std::size_t total) noexcept : semaphore(total, own_complaints) {}

semaphore::semaphore(std::size_t total, const complaints& wording) noexcept
    : total_(total), available_(total), made_by_a_job_(in_a_job()), complaints_(&wording) {}

semaphore::~semaphore() {
  detail::require(available_ == total_ && waiters_.empty(), complaints_->destroyed_in_use);
  if (review_.linked()) check_home();
  review_.unlink();
}

std::optional<semaphore::permit> semaphore::try_acquire(std::size_t count) noexcept {
  if (free_to_move()) home_ = {};
  home_.claim(complaints_->off_shard);
  if (!waiters_.empty() || count > available_) return std::nullopt;
  return lend(count);
}

std::size_t semaphore::available() const noexcept {
  check_home();
  return available_;
}

std::size_t semaphore::waiting() const noexcept {
  check_home();
  return waiting_;
}

semaphore::permit semaphore::lend(std::size_t count) noexcept {
  available_ -= count;
  return {*this, count};
}

void semaphore::take_back(std::size_t count) noexcept {
  check_home();
  available_ += count;
  serve_waiters();
}

// A waiter has its permit before it runs again, so nobody can slip in between.
void semaphore::serve_waiters() noexcept {
  while (!waiters_.empty() && waiters_.front().count() <= available_) {
    waiter& first = waiters_.front();
    --waiting_;
    first.slot().put(lend(first.count()));
    first.complete();
  }
}

semaphore::waiter::progress semaphore::waiter::start() {
  if (std::optional<permit> granted = awaited_->try_acquire(count_)) {
    slot().put(*std::move(granted));
    return progress::done;
  }
  if (count_ > awaited_->total_) {
    set_failure({errc::invalid_argument,
                 fmt::format("cannot acquire {} from a semaphore that has only {} in all", count_,
                             awaited_->total_)});
    return progress::done;
  }
  awaited_->waiters_.push_back(*this);
  ++awaited_->waiting_;
  return progress::pending;
}

// Those behind may fit now. But a group cancels its tasks one by one, so serving them at once would
// grant permits to tasks that the same cancellation is about to reach.
void semaphore::waiter::interrupt() noexcept {
  --awaited_->waiting_;
  complete(errc::cancelled);
  detail::shard::current().at_end_of_turn(awaited_->review_);
}

}  // namespace pinshard
