// Runs a shard's jobs in slices, and judges when they are worth another shard's while.
#pragma once

#include "job_dealer.hpp"

#include <pinshard/sched/detail/job_strand.hpp>
#include <pinshard/sched/detail/shard.hpp>

#include <atomic>
#include <memory>
#include <mutex>

namespace pinshard::detail {

struct real_platform {
  using job = job_strand;
  using job_links = continuation;
  using doorbell = shard;
  using mutex = std::mutex;
  template <class T>
  using atomic = std::atomic<T>;
  /// Several turns' worth, so that tiny jobs never overflow to other shards.
  static constexpr std::size_t queue_capacity = 4 * shard::turn_budget;
};

/// Shards that steal from each other. With stealing off, each shard is a team of one.
class job_team : public job_exchange<real_platform> {
 public:
  using job_exchange::job_exchange;

  /// Any thread, before it queues a job. Until the first call no shard spends time on stealing.
  void mobilise() noexcept;

 private:
  std::atomic<bool> mobilised_ = false;
};

struct job_setup {
  std::shared_ptr<job_team> team;
  unsigned place = 0;  // in the team
  victim_tiers victims{};
  duration slice{};
};

/// Only for its shard, unless a member says otherwise.
class job_scheduler {
 public:
  /// A queued job is overdue after one or two of these.
  static constexpr duration look_interval = 1ms;

  job_scheduler(shard& home, job_setup setup);

  // For any thread.

  void push_from_outside(job_strand& job) noexcept;
  [[nodiscard]] std::size_t queued() const noexcept { return dealer_.queued(); }
  [[nodiscard]] std::size_t queued_globally() const noexcept { return team_->global.size(); }

  // For jobs.

  void push(job_strand& job) noexcept;
  /// Whether the slice is now with `job`, or with the start of a wait of its.
  [[nodiscard]] bool is_running(const job_strand& job) const noexcept { return running_ == &job; }
  /// How many checkpoints the running job may pass before it asks again. 0 if the slice is over.
  [[nodiscard]] unsigned grant_checkpoints() noexcept;
  /// Queues the running job again, once it has returned to the loop.
  void give_way() noexcept { giving_way_ = true; }

  // For overload control. A client's job is one that a connection's handler waits for.

  void on_client_job_started() noexcept { ++client_jobs_; }
  void on_client_job_ended() noexcept { --client_jobs_; }
  /// See shard::job_delay().
  [[nodiscard]] duration delay_of_requests(duration longest_job) const noexcept;

  // For the loop.

  [[nodiscard]] bool has_work() const noexcept { return dealer_.has_work(); }
  /// `contended` says that the shard has more to do than jobs. Gives the time at the end.
  time_point run_slice(bool contended) noexcept;
  [[nodiscard]] bool search(time_point now) noexcept;
  void stop_searching() noexcept { dealer_.stop_searching(); }
  /// The longest that the shard may sleep. unpark() must follow.
  [[nodiscard]] duration park(time_point now) noexcept;
  void unpark() noexcept;

 private:
  void look_if_due(time_point now) noexcept;
  void weigh_backlog(std::size_t waiting) noexcept;
  void note_client_job(duration run) noexcept;

  shard* home_;
  std::shared_ptr<job_team> team_;
  job_dealer<real_platform> dealer_;
  unsigned place_;
  duration slice_;
  /// A moving average of how long a job runs before it ends, waits or gives way.
  duration typical_run_;
  /// One of how long a client's job runs, over all its slices, before it ends or waits.
  duration typical_client_job_{};
  std::size_t client_jobs_ = 0;  // started here, wherever they are now
  bool was_contended_ = false;
  time_point next_look_{};
  time_point next_relief_{};

  job_strand* running_ = nullptr;
  bool giving_way_ = false;
  time_point slice_end_{};
  time_point last_reading_{};
  unsigned stride_ = 1;  // checkpoints between two readings of the clock
};

}  // namespace pinshard::detail
