// Sending work to other threads, and taking their answers.
#include <pinshard/sched/detail/remote_work.hpp>

#include "stealing/job_scheduler.hpp"

#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/detail/remote_call.hpp>
#include <pinshard/sched/job.hpp>

namespace pinshard::detail {

remote_wait::progress remote_wait::start_work(remote_work& work) noexcept {
  work_ = &work;
  home_ = &shard::current();
  replies_due_ = 1;
  is_a_clients_job_ = caller().enclosing->serves_a_client() && work.mark_for_a_client();
  if (is_a_clients_job_) home_->jobs().on_client_job_started();
  work.start(*this, *home_);
  return progress::pending;
}

void remote_wait::interrupt() noexcept {
  if (work_->cancel()) ++replies_due_;
}

void remote_wait::on_answer(remote_work::message answered) noexcept {
  home_->post_from_anywhere(answered == remote_work::message::request ? request_reply_
                                                                      : cancellation_reply_);
}

void remote_wait::take_reply() noexcept {
  if (--replies_due_ != 0) return;
  if (is_a_clients_job_) home_->jobs().on_client_job_ended();
  leave_scope();
  set_failure(work_->take_failure());
  hand_over(*this);
}

void remote_call_base::send(shard& entrance) noexcept {
  callee_ = &entrance.sibling(callee_index_);
  callee_->post_from_anywhere(*this);
}

bool remote_call_base::cancel() noexcept {
  callee_->post_from_anywhere(cancellation());
  return true;
}

void remote_call_base::on_finished(error outcome) noexcept {
  withdraw();
  answer_request(std::move(outcome));
}

void remote_call_base::report_to(census& taking) const {
  taking.add(own_scope(), {.source = this});
}

void offloaded_job_base::send(shard& entrance) noexcept {
  if (shard::current_or_null() == &entrance) {
    entrance.tally().add(shard_counter::jobs_started);
    entrance.jobs().push(*this);
  } else {
    entrance.jobs().push_from_outside(*this);
  }
}

bool offloaded_job_base::mark_for_a_client() noexcept {
  set_serves_a_client(true);
  return true;
}

bool offloaded_job_base::cancel() noexcept {
  shard* anchor = request_cancel();
  if (anchor != nullptr) anchor->post_from_anywhere(cancellation());
  return anchor != nullptr;
}

}  // namespace pinshard::detail
