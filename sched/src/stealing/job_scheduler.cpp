// The parts of stealing that depend on time.
#include "job_scheduler.hpp"

#include <pinshard/sched/detail/trace_log.hpp>

#include <algorithm>

namespace pinshard::detail {
namespace {

// A shorter job costs its home shard more in cache misses, if it is stolen, than it costs to run.
constexpr duration least_run_worth_moving = 2us;
// Less work than this is done before a sleeping core has woken.
constexpr duration min_backlog = 30us;

// Reading the clock costs as much as some twenty checkpoints, so where they come thick and fast
// only every so many do. The cap bounds the overrun of a job whose steps suddenly get longer.
constexpr duration wanted_between_readings = 4us;
constexpr unsigned longest_stride = 32;

}  // namespace

void job_team::mobilise() noexcept {
  // Two callers may both do it, which harms nobody and needs no lock.
  if (mobilised_.load(std::memory_order_acquire)) return;
  for (const auto* post : posts) post->doorbell->attend_to_jobs();
  mobilised_.store(true, std::memory_order_release);
}

job_scheduler::job_scheduler(shard& home, job_setup setup)
    : home_(&home),
      team_(std::move(setup.team)),
      dealer_(*team_, setup.place, std::move(setup.victims), home, home.tally()),
      place_(setup.place),
      slice_(setup.slice),
      typical_run_(min_backlog) {}

void job_scheduler::push_from_outside(job_strand& job) noexcept {
  team_->mobilise();
  team_->push_global(job, place_);
}

void job_scheduler::push(job_strand& job) noexcept {
  if (!home_->attends_to_jobs()) [[unlikely]] {
    team_->mobilise();
  }
  dealer_.push(job);
  // One of them this shard will take itself.
  weigh_backlog(std::max<std::size_t>(queued(), 1) - 1);
}

void job_scheduler::weigh_backlog(std::size_t waiting) noexcept {
  dealer_.declare_backlog(typical_run_ >= least_run_worth_moving &&
                          typical_run_ * static_cast<duration::rep>(waiting) >= min_backlog);
}

time_point job_scheduler::run_slice(bool contended) noexcept {
  // The turn in which a task offloads a job is always contended, and says nothing.
  const bool always_contended = std::exchange(was_contended_, contended) && contended;
  time_point time = home_->io().now();
  slice_end_ = later_by(time, slice_);
  if (time >= next_relief_) {
    next_relief_ = time + look_interval;
    dealer_.relieve_stuck();
  }
  while (time < slice_end_ && (running_ = dealer_.take()) != nullptr) {
    weigh_backlog(queued());
    home_->tally().add(shard_counter::job_runs);
    last_reading_ = time;
    stride_ = 1;
    running_->count_checkpoints_afresh();
    // Afterwards the job may be gone.
    const bool for_a_client = running_->serves_a_client();
    const std::source_location origin = running_->origin();
    duration run = std::exchange(running_->time_run(), 0ns);
    home_->run_job(*running_);

    const time_point began = std::exchange(time, home_->io().now());
    if (trace_log* trace = home_->trace()) [[unlikely]] {
      trace->add_job(origin, began, time);
    }
    // Capped, or one interruption by the kernel would make tiny jobs look long for a while.
    typical_run_ += (std::min(time - began, 2 * min_backlog) - typical_run_) / 4;
    run += time - began;
    if (for_a_client) note_client_job(run);
    if (std::exchange(giving_way_, false)) {
      running_->time_run() = run;
      push(*running_);
      // Even a lone job is better off on an idle shard than taking turns with this one's tasks.
      if (always_contended) weigh_backlog(queued());
    }
  }
  running_ = nullptr;
  return time;
}

/// Jobs take turns, so in a long queue none may end for a while. One that is not over yet already
/// shows that they are at least so long.
void job_scheduler::note_client_job(duration run) noexcept {
  if (giving_way_ && run < typical_client_job_) return;
  typical_client_job_ += (run - typical_client_job_) / 8;
}

duration job_scheduler::delay_of_requests(duration longest_job) const noexcept {
  if (client_jobs_ == 0) return 0ns;
  const std::size_t ahead = std::min(client_jobs_, queued() + queued_globally());
  return std::min(typical_client_job_, longest_job) * static_cast<duration::rep>(ahead);
}

unsigned job_scheduler::grant_checkpoints() noexcept {
  const time_point time = home_->io().now();
  if (time >= slice_end_) return 0;
  const bool thick = time - std::exchange(last_reading_, time) < wanted_between_readings;
  return stride_ = thick ? std::min(2 * stride_, longest_stride) : 1;
}

void job_scheduler::look_if_due(time_point now) noexcept {
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  dealer_.look();
}

bool job_scheduler::search(time_point now) noexcept {
  look_if_due(now);
  return dealer_.search(home_->random_bits());
}

duration job_scheduler::park(time_point now) noexcept {
  look_if_due(now);
  switch (dealer_.park()) {
    case rest::one_interval:
      return next_look_ - now;
    case rest::until_called:
      return forever;
    case rest::none:
      break;
  }
  return 0ns;
}

void job_scheduler::unpark() noexcept {
  look_if_due(home_->io().now());
  dealer_.unpark(home_->random_bits());
}

}  // namespace pinshard::detail
