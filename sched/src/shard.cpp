// The shard's loop.
#include <pinshard/sched/detail/shard.hpp>

#include "running_shard.hpp"
#include "stealing/job_scheduler.hpp"

#include <pinshard/sched/detail/poller.hpp>
#include <pinshard/sched/detail/trace_log.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace pinshard::detail {

[[gnu::tls_model("initial-exec")]] constinit thread_local shard* running_shard = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local shard* shard_running_tasks = nullptr;

namespace {

// A timer that is this late means that the shard was held up.
constexpr duration stall = 5ms;
constexpr duration longest_catch_up = 50ms;
constexpr unsigned min_catch_up_rounds = 32;  // in case it is held up again meanwhile
constexpr duration longest_intake = 2ms;

// With a poller, a shard naps for a part of the time that it has been quiet. So a pause in the
// traffic adds a bounded share of itself to the next packet's delay, and a long one costs little.
constexpr int naps_per_quiet_time = 16;
constexpr duration shortest_nap = 20us;
constexpr duration longest_nap = 2ms;

void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Mail takes less time to come than the clock to read, so it is looked for more often.
bool await_mail_briefly(const mailbox& awaited) noexcept {
  for (int looks = 0; looks < 8 && !awaited.has_mail(); ++looks) relax_cpu();
  return awaited.has_mail();
}

}  // namespace

shard& shard::current() noexcept {
  return this_threads_shard();
}

shard* shard::current_or_null() noexcept {
  return running_shard;
}

void shard::set_current(shard* running) noexcept {
  running_shard = shard_running_tasks = running;
  memory_pool::use_on_this_thread(running != nullptr ? &running->pool_ : nullptr);
}

void shard::require_current(const char* complaint) const noexcept {
  if (shard_running_tasks == this) [[likely]] {
    return;
  }
  const bool in_job = shard_running_tasks != running_shard;
  panic(complaint, in_job ? "a job may be on any shard, so it must use call_on()" : nullptr);
}

void shard::step() noexcept {
  if (tracing_) [[unlikely]] {
    take_traced_turn();
  } else {
    take_turn<false>();
  }
}

void shard::take_traced_turn() noexcept {
  if (next_trace_) trace_ = std::move(next_trace_);
  trace_->add_pause(turn_time_, driver_->now());
  take_turn<true>();
  if (!trace_->complete()) return;
  trace_.reset();
  tracing_ = next_trace_ != nullptr;
}

template <bool Traced>
void shard::take_turn() noexcept {
  tally_.add(shard_counter::turns);
  turn_time_ = fresh_time_ != never ? std::exchange(fresh_time_, never) : driver_->now();
  if (load_.end_idle(turn_time_) && waking_bell_.load(std::memory_order_relaxed) != nullptr) {
    sem_post(waking_bell_.exchange(nullptr));
  }
  // Completions come before timers, so that data which is already here beats its deadline.
  driver_->deliver();
  if (poller_ != nullptr) poller_->poll();
  // Behind slow tasks, requests should wait here, where the wait is seen, and not in the kernel.
  if (std::exchange(overran_, false)) catch_up(longest_intake, 0);
  if (timers_.quiet_until() <= turn_time_) {
    if (timers_.next_deadline() < turn_time_ - stall) {
      catch_up(longest_catch_up, min_catch_up_rounds);
    }
    tally_.add(shard_counter::timers_fired, timers_.expire(turn_time_));
  }
  if (mailbox_.has_mail()) {
    const std::size_t count = mailbox_.collect(ready_);
    ready_count_ += count;
    tally_.add(shard_counter::messages_received, count);
  }
  pool_.collect_returns();
  const bool ran_tasks = run_ready<Traced>();
  finish_output();
  if (attends_to_jobs() && jobs_->has_work()) run_jobs(ran_tasks);
}

void shard::finish_output() noexcept {
  run_chores();
  if (poller_ != nullptr) poller_->flush();
  if (unsent_mail_ != 0) send_mail();
  vitals_.queue_bytes.set(queue_memory_.used());
}

void shard::run_jobs(bool contended) noexcept {
  // Replies that are ready should not wait out a slice.
  if (driver_->has_work()) driver_->wait(0ns);
  turn_time_ = jobs_->run_slice(contended);
  finish_output();
}

void shard::run_job(continuation& job) noexcept {
  enter_job();
  run_chain(job);
  leave_job();
}

void shard::enter_job() noexcept {
  shard_running_tasks = nullptr;
  budget_ = std::numeric_limits<unsigned>::max();
}

void shard::leave_job() noexcept {
  shard_running_tasks = this;
  budget_ = strand_budget;
}

bool shard::in_a_job() const noexcept {
  return shard_running_tasks != this;
}

void shard::attend_to_jobs() noexcept {
  attends_to_jobs_.store(true, std::memory_order_release);
  if (running_shard != this) wake();
}

// The kernel hands over a few completions at a time. After a stall, firing the overdue timers at
// once would time out every read whose data is further back in that line.
void shard::catch_up(duration longest, unsigned min_rounds) noexcept {
  const time_point give_up = turn_time_ + longest;
  run_chores();
  for (unsigned round = 0; has_input(); ++round) {
    if (round >= min_rounds && turn_time_ >= give_up) return;
    driver_->wait(0ns);
    turn_time_ = driver_->now();
    driver_->deliver();
    if (poller_ != nullptr) poller_->poll();
    run_chores();
  }
}

void shard::run_chores() noexcept {
  if (queue_memory_.take_alarm()) [[unlikely]] {
    tally_.add(shard_counter::memory_squeezes);
    for (const auto& service : services_) service->on_memory_tight();
  }
  while (!chores_.empty()) chores_.pop_front().run();
}

template <bool Traced>
[[gnu::always_inline]] inline void shard::run_next_task() noexcept {
  budget_ = strand_budget;
  continuation& next = ready_.pop_front();
  if constexpr (Traced) {
    const std::source_location task = trace_log::task_behind(next);
    const time_point began = driver_->now();
    run_chain(next);
    trace_->add_task(task, began, driver_->now());
  } else {
    run_chain(next);
  }
}

// Nothing that is on its way out waits for overtime.
template <bool Traced>
[[gnu::always_inline]] inline std::size_t shard::run_overtime(std::size_t most) noexcept {
  std::size_t done = 0;
  while (done < most && !ready_.empty() && chores_.empty() && unsent_mail_ == 0) {
    run_next_task<Traced>();
    ++done;
    const bool looks = done % overtime_policy::steps_between_looks == 0 && done != most;
    if (looks && driver_->now() - turn_time_ >= overtime_policy::quick_turn) break;
  }
  return done;
}

// What becomes ready meanwhile waits for the next turn, but for some overtime, so no set of tasks
// can shut out the rest.
template <bool Traced>
bool shard::run_ready() noexcept {
  const std::size_t count = std::min(ready_count_, turn_budget);
  if (count == 0) return false;
  vitals_.before_tasks(ready_count_, turn_time_);
  overtime_.begin_turn(ready_count_);
  std::size_t done = 0;
  do {
    run_next_task<Traced>();
    if (unsent_mail_ >= mail_worth_sending) send_mail();
  } while (++done != count && !turn_is_over());
  if (turns_to_time_ == 0)
    done += run_overtime<Traced>(std::min(overtime_.steps(), turn_budget - done));
  // Only for speed: it leaves a reading of the clock sooner, unless chores may add to it.
  if (unsent_mail_ != 0 && chores_.empty()) send_mail();
  ready_count_ -= done;
  tally_.add(shard_counter::resumptions, done);

  const time_point began = std::exchange(turn_time_, driver_->now());
  load_.add_task_time(turn_time_ - began);
  vitals_.after_tasks(done, ready_count_, turn_time_);
  overtime_.end_turn(turn_time_ - began, ready_count_);
  overran_ = turn_time_ - began >= limits_.max_turn;
  if (overran_) {
    expect_slow_tasks();
  } else if (turns_to_time_ != 0) {
    --turns_to_time_;
  }
  return true;
}

duration shard::job_delay(duration longest_job) const noexcept {
  return jobs_->delay_of_requests(longest_job);
}

void shard::run_chain(continuation& first) noexcept {
  first.run();
  while (next_ != nullptr) std::exchange(next_, nullptr)->run();
}

void shard::preempt(continuation& next) noexcept {
  tally_.add(shard_counter::preemptions);
  schedule(next);
}

void shard::post(unsigned recipient, continuation& message) noexcept {
  if (recipient == index_) {
    schedule(message);
    return;
  }
  mail_batch& batch = outboxes_[recipient];
  if (batch.empty()) recipients_.push_back(recipient);
  batch.add(message);
  ++unsent_mail_;
}

void shard::post_from_anywhere(continuation& message) noexcept {
  if (running_shard != nullptr && running_shard->siblings_.data() == siblings_.data()) {
    running_shard->post(index_, message);
    return;
  }
  mail_batch alone;
  alone.add(message);
  outside_senders_.fetch_add(1, std::memory_order_relaxed);
  receive_mail(alone);
  outside_senders_.fetch_sub(1, std::memory_order_release);
}

void shard::send_mail() noexcept {
  for (const unsigned recipient : recipients_)
    siblings_[recipient]->receive_mail(outboxes_[recipient]);
  recipients_.clear();
  unsent_mail_ = 0;
}

void shard::receive_mail(mail_batch& batch) noexcept {
  if (mailbox_.deliver(batch)) driver_->wake();
}

bool shard::has_work() const noexcept {
  return ready_count_ != 0 || !chores_.empty() || mailbox_.has_mail();
}

bool shard::has_input() const noexcept {
  return driver_->has_work() || (poller_ != nullptr && poller_->has_work());
}

time_point shard::next_look() noexcept {
  const time_point deadline = timers_.next_deadline();
  if (poller_ == nullptr) return deadline;
  const duration quiet = turn_time_ - poller_->last_busy();
  return std::min(deadline,
                  turn_time_ + std::clamp(quiet / naps_per_quiet_time, shortest_nap, longest_nap));
}

void shard::wait() noexcept {
  // A busy shard takes this path, which has no locked instruction.
  if (driver_->has_work()) {
    driver_->wait(0ns);
    return;
  }
  if (has_work() || (poller_ != nullptr && poller_->has_work())) return;
  if (attends_to_jobs() && jobs_->has_work()) return;
  load_.begin_idle(turn_time_);
  const time_point deadline = next_look();
  if (attends_to_jobs()) {
    idle_as_thief(deadline);
  } else if (!spin(deadline, nullptr)) {
    sleep(deadline == never ? forever : deadline - driver_->now());
  }
}

void shard::idle_as_thief(time_point deadline) noexcept {
  if (spin(deadline, jobs_.get())) {
    jobs_->stop_searching();
    return;
  }
  const time_point time = driver_->now();
  const duration allowed = jobs_->park(time);
  if (allowed > 0ns) sleep(deadline == never ? allowed : std::min(allowed, deadline - time));
  jobs_->unpark();
}

/// Returns false if the shard should sleep.
bool shard::spin(time_point deadline, job_scheduler* thief) noexcept {
  const time_point give_up = poller_ != nullptr
                                 ? later_by(poller_->last_busy(), spin_.after_polled_work())
                                 : later_by(turn_time_, spin_.next_spin());
  if (give_up <= turn_time_) return false;

  tally_.add(shard_counter::spins);
  for (time_point time = driver_->now(); time < give_up; time = driver_->now()) {
    if (time >= deadline || has_input() || (thief != nullptr && thief->search(time)) ||
        await_mail_briefly(mailbox_)) {
      if (driver_->has_work()) {
        driver_->wait(0ns);
      } else {
        mailbox_.prefetch();
        fresh_time_ = time;
      }
      tally_.add(shard_counter::spins_rewarded);
      spin_.record(true);
      return true;
    }
  }
  spin_.record(false);
  return false;
}

void shard::sleep(duration timeout) noexcept {
  if (!mailbox_.begin_sleep()) return;
  tally_.add(shard_counter::sleeps);
  driver_->wait(timeout);
  mailbox_.end_sleep();
}

unsigned shard::shard_count() const noexcept {
  return static_cast<unsigned>(siblings_.size());
}

shard& shard::sibling(unsigned index) const noexcept {
  require(index < siblings_.size(),
          "there is no such shard: the number must be below shard_count()");
  return *siblings_[index];
}

}  // namespace pinshard::detail
