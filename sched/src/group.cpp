// A group's bookkeeping: who is left, and what went wrong first.
#include <pinshard/sched/group.hpp>

#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/detail/shard.hpp>

namespace pinshard {

task_group::task_group() noexcept : home_(&detail::shard::current()) {}

void task_group::add(detail::group_member& member) noexcept {
  home_->require_current("a group was used off its shard");
  members_.push_back(member);
  ++size_;
  member.set_serves_a_client(serves_a_client_);
  if (cancelled_) member.cancel();
  home_->schedule(member);
}

// A join that did not wait could be preempted, and leave the group open to a spawn after its end.
void task_group::end_plain_body() {
  if (--size_ == 0) spawn_from(nullptr, [] {});
}

void task_group::cancel() noexcept {
  home_->require_current("a group was used off its shard");
  if (std::exchange(cancelled_, true)) return;
  members_.for_each([](detail::group_member& member) { member.cancel(); });
}

void task_group::note_failure(error failure) noexcept {
  if (cancelled_ && failure == errc::cancelled) {
    cut_short_ = true;
  } else if (!first_failure_) {
    first_failure_ = std::move(failure);
    cancel();
  }
}

void task_group::remove(error outcome) noexcept {
  if (outcome) note_failure(std::move(outcome));
  // At once, so that nobody can spawn into a group whose join is over.
  if (--size_ == 0) join_->finish();
}

namespace detail {

void group_member::on_finished(error outcome) noexcept {
  task_group& owner = *owner_;
  list_node<task_group>::unlink();
  delete this;
  owner.remove(std::move(outcome));
}

group_join::progress group_join::start() {
  joined_->join_ = this;
  const bool serves = joined_->serves_a_client_ = caller().enclosing->serves_a_client();
  joined_->members_.for_each(
      [serves](group_member& member) { member.set_serves_a_client(serves); });
  return progress::pending;
}

void group_join::report_members(census& taking) const {
  joined_->members_.for_each([&](const group_member& member) {
    taking.add(member.own_scope(), {.spawned_at = member.spawned_at});
  });
}

void group_join::finish() noexcept {
  leave_scope();
  if (joined_->first_failure_) {
    set_failure(std::move(joined_->first_failure_));
  } else if (joined_->cut_short_ && caller().enclosing->cancelled()) {
    set_failure(errc::cancelled);
  }
  run();
}

}  // namespace detail
}  // namespace pinshard
