// One shard: its loop, and everything that only its thread may touch.
#pragma once

#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/detail/driver.hpp>
#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/reactor/detail/queue_budget.hpp>
#include <pinshard/reactor/detail/timer_wheel.hpp>
#include <pinshard/sched/detail/continuation.hpp>
#include <pinshard/sched/detail/load_meter.hpp>
#include <pinshard/sched/detail/mailbox.hpp>
#include <pinshard/sched/detail/metric_cells.hpp>
#include <pinshard/sched/detail/overtime_policy.hpp>
#include <pinshard/sched/detail/spin_policy.hpp>
#include <pinshard/sched/detail/task_source.hpp>
#include <pinshard/sched/detail/vitals.hpp>
#include <pinshard/sched/load_limits.hpp>

#include <semaphore.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace pinshard::detail {

/// State that a higher layer keeps on each shard, such as a transport.
class shard_service {
 public:
  shard_service() = default;
  shard_service(shard_service&&) = delete;
  shard_service& operator=(shard_service&&) = delete;
  virtual ~shard_service() = default;

  /// The runtime is stopping: finish what is left, and give up on it at `deadline`.
  virtual void wind_down(time_point /*deadline*/) noexcept {}
  [[nodiscard]] virtual bool wound_down() const noexcept { return true; }
  /// The shard's queue_budget has just become tight.
  virtual void on_memory_tight() noexcept {}

  /// A number for each kind of service, from 0 up, which holds for the whole process.
  template <class Service>
  static std::size_t kind() noexcept {
    static const std::size_t number = next_kind();
    return number;
  }

 private:
  static std::size_t next_kind() noexcept;
};

class job_scheduler;
class poller;
class shard;
class trace_log;
struct job_setup;
struct runtime_commons;

struct shard_setup {
  unsigned index = 0;
  /// Every shard of the runtime. All are there before any runs a task.
  std::span<const std::unique_ptr<shard>> siblings;
  std::optional<duration> spin;
  std::size_t pool_size = 0;
  std::uint64_t seed = 0;
  load_limits limits{};
  runtime_commons* commons = nullptr;
};

/// A turn is a step(), which runs what is ready and never blocks, and a wait(), which makes the
/// turn's one system call. The shard takes time and randomness from nowhere but its driver and its
/// seed, so one thread can also drive many shards. Other threads may use only the members
/// that say so, and those that give what never changes.
class shard {
 public:
  /// How many awaits in a row a strand may finish without giving way.
  static constexpr unsigned strand_budget = 128;
  /// How many continuations run between two looks at I/O and timers.
  static constexpr std::size_t turn_budget = 256;

  shard(const shard_setup& setup, job_setup jobs);
  shard(shard&&) = delete;
  shard& operator=(shard&&) = delete;
  ~shard();

  /// The calling thread's shard. Never inlined, so that it is read afresh after a suspension.
  [[gnu::noinline]] static shard& current() noexcept;
  [[gnu::noinline]] static shard* current_or_null() noexcept;
  static void set_current(shard* running) noexcept;
  /// For what only this shard's tasks may use. It fails in a job even while that is on this shard,
  /// so that the mistake shows at once and not on the day that the job is stolen.
  void require_current(const char* complaint) const noexcept;

  void attach(std::unique_ptr<driver> io) noexcept;
  /// There is at most one, which must stay until finish().
  void attach(poller& source) noexcept { poller_ = &source; }
  void step() noexcept;
  void wait() noexcept;
  /// After this, the loop goes on until stopped() and then calls finish().
  void begin_stop(duration grace) noexcept;
  [[nodiscard]] bool stopped() const noexcept { return stopping_ && wound_down(); }
  void finish() noexcept;

  void schedule(continuation& next) noexcept {
    ready_.push_back(next);
    ++ready_count_;
  }
  void hand_over(continuation& next) noexcept {
    if (spend_budget()) [[likely]] {
      next_ = &next;
    } else {
      preempt(next);
    }
  }
  /// Counts one await that did not wait, and says whether the strand may go on.
  [[nodiscard]] bool spend_budget() noexcept {
    if (budget_ != 0) --budget_;
    return budget_ != 0;
  }
  /// Runs `chore` after this turn's tasks and before its system call, however often it is asked.
  void at_end_of_turn(continuation& chore) noexcept {
    if (!chore.linked()) chores_.push_back(chore);
  }

  /// Has the next turns timed, as they are after one that took too long.
  void expect_slow_tasks() noexcept { turns_to_time_ = timed_turns; }
  /// The time, read afresh only if tasks have lately been slow.
  [[nodiscard]] time_point recent_time() const noexcept {
    return turns_to_time_ == 0 ? turn_time_ : driver_->now();
  }
  /// For a task that has more to do without waiting: whether it should yield first.
  [[nodiscard]] bool turn_is_over() const noexcept { return turn_is_over(recent_time()); }
  [[nodiscard]] bool turn_is_over(time_point recent) const noexcept {
    return turns_to_time_ != 0 && recent - turn_time_ >= limits_.max_turn;
  }
  /// How long a job that a request offloads now would wait for others of its kind. Each of those
  /// counts for no more than `longest_job`.
  [[nodiscard]] duration job_delay(duration longest_job) const noexcept;

  /// Runs a job until it ends, waits or gives way.
  void run_job(continuation& job) noexcept;
  /// In between these a job's own code runs, which answers to its slice and not to the budget.
  void enter_job() noexcept;
  void leave_job() noexcept;
  [[nodiscard]] bool in_a_job() const noexcept;
  [[nodiscard]] bool attends_to_jobs() const noexcept {
    return attends_to_jobs_.load(std::memory_order_acquire);
  }
  /// Any thread. From now on the loop runs and steals jobs.
  void attend_to_jobs() noexcept;
  /// Any thread. Ends the present or the next sleep.
  void wake() noexcept { driver_->wake(); }

  /// Sends `message` to a shard of this runtime, in a batch with others of this turn.
  void post(unsigned recipient, continuation& message) noexcept;
  /// Any thread. Sends `message` to this shard: as post() does, if the caller is a sibling.
  void post_from_anywhere(continuation& message) noexcept;

  [[nodiscard]] unsigned index() const noexcept { return index_; }
  [[nodiscard]] unsigned shard_count() const noexcept;
  [[nodiscard]] shard& sibling(unsigned index) const noexcept;
  [[nodiscard]] driver& io() const noexcept { return *driver_; }
  [[nodiscard]] job_scheduler& jobs() const noexcept { return *jobs_; }
  [[nodiscard]] runtime_commons& commons() const noexcept { return *commons_; }
  [[nodiscard]] timer_wheel& timers() noexcept { return timers_; }
  [[nodiscard]] shard_counters& tally() noexcept { return tally_; }
  [[nodiscard]] load_meter& load() noexcept { return load_; }
  [[nodiscard]] queue_budget& queue_memory() noexcept { return queue_memory_; }
  [[nodiscard]] const load_limits& limits() const noexcept { return limits_; }
  /// When this turn began. It costs nothing to read, and is good enough for coarse timeouts.
  [[nodiscard]] time_point turn_time() const noexcept { return turn_time_; }
  [[nodiscard]] std::uint64_t random_bits() noexcept;

  // For looking inside.

  [[nodiscard]] shard_vitals& vitals() noexcept { return vitals_; }
  [[nodiscard]] metric_cells& user_metrics() noexcept { return user_metrics_; }
  [[nodiscard]] intrusive_list<task_source>& task_sources() noexcept { return task_sources_; }
  [[nodiscard]] intrusive_list<continuation>& ready_queue() noexcept { return ready_; }
  /// From the next turn on, until `log` is complete.
  void trace_into(std::shared_ptr<trace_log> log) noexcept {
    next_trace_ = std::move(log);
    tracing_ = true;
  }
  /// Null unless this turn is traced.
  [[nodiscard]] trace_log* trace() const noexcept { return trace_.get(); }
  /// Any thread. Has `bell` posted, once, when the shard next stops being idle.
  void post_on_waking(sem_t& bell) noexcept { waking_bell_.store(&bell); }

  /// This shard's one Service, made from the shard at its first use.
  template <class Service>
  Service& service() {
    const std::size_t kind = shard_service::kind<Service>();
    if (kind >= services_by_kind_.size() || services_by_kind_[kind] == nullptr) [[unlikely]] {
      add_service(kind, std::make_unique<Service>(*this));
    }
    return static_cast<Service&>(*services_by_kind_[kind]);
  }

 private:
  static constexpr std::uint8_t timed_turns = 16;
  /// So much mail leaves before the turn is over, so that its recipients work while this shard
  /// does.
  static constexpr unsigned mail_worth_sending = 16;

  void add_service(std::size_t kind, std::unique_ptr<shard_service> made);
  [[gnu::cold]] void catch_up(duration longest, unsigned min_rounds) noexcept;
  template <bool Traced>
  void take_turn() noexcept;
  [[gnu::cold]] void take_traced_turn() noexcept;
  template <bool Traced>
  bool run_ready() noexcept;
  template <bool Traced>
  void run_next_task() noexcept;
  template <bool Traced>
  std::size_t run_overtime(std::size_t most) noexcept;
  void run_chain(continuation& first) noexcept;
  void preempt(continuation& next) noexcept;
  void run_jobs(bool contended) noexcept;
  void finish_output() noexcept;
  void run_chores() noexcept;
  void send_mail() noexcept;
  void receive_mail(mail_batch& batch) noexcept;
  [[nodiscard]] bool has_work() const noexcept;
  [[nodiscard]] bool wound_down() const noexcept;
  [[nodiscard]] bool has_input() const noexcept;
  [[nodiscard]] time_point next_look() noexcept;
  void idle_as_thief(time_point deadline) noexcept;
  bool spin(time_point deadline, job_scheduler* thief) noexcept;
  void sleep(duration timeout) noexcept;

  intrusive_list<continuation> ready_;
  std::size_t ready_count_ = 0;
  continuation* next_ = nullptr;  // the running strand's successor
  unsigned budget_ = 0;
  unsigned unsent_mail_ = 0;
  overtime_policy overtime_;
  intrusive_list<continuation> chores_;
  poller* poller_ = nullptr;
  time_point turn_time_;
  time_point fresh_time_ = never;  // if a spin has only just read the clock
  spin_policy spin_;
  std::uint64_t random_state_;
  bool stopping_ = false;
  bool tracing_ = false;
  bool overran_ = false;  // the last turn's tasks took too long
  std::uint8_t turns_to_time_ = 0;
  queue_budget queue_memory_;
  load_limits limits_;
  intrusive_list<task_source> task_sources_;
  std::shared_ptr<trace_log> trace_;
  std::shared_ptr<trace_log> next_trace_;
  std::atomic<sem_t*> waking_bell_ = nullptr;

  std::vector<mail_batch> outboxes_;  // by recipient
  std::vector<unsigned> recipients_;  // those whose outbox is not empty
  std::vector<std::unique_ptr<shard_service>> services_;
  std::vector<shard_service*> services_by_kind_;

  // Senders read these, so they keep away from what changes in every turn.
  alignas(cache_line) std::unique_ptr<driver> driver_;
  std::span<const std::unique_ptr<shard>> siblings_;
  runtime_commons* commons_;
  std::unique_ptr<job_scheduler> jobs_;
  unsigned index_;
  std::atomic<bool> attends_to_jobs_ = false;

  load_meter load_;
  mailbox mailbox_;
  alignas(cache_line) std::atomic<unsigned> outside_senders_ = 0;
  shard_counters tally_;
  memory_pool pool_;
  shard_vitals vitals_;
  timer_wheel timers_;
  metric_cells user_metrics_;
};

struct stop_message final : continuation {
  void run() noexcept override { shard::current().begin_stop(grace); }
  duration grace{};
};

}  // namespace pinshard::detail
