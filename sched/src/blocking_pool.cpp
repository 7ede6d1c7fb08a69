// Queues blocking calls, and makes them.
#include "blocking_pool.hpp"

#include "runtime_commons.hpp"

#include <pinshard/sched/detail/shard.hpp>

#include <pthread.h>
#include <sched.h>

#include <algorithm>

namespace pinshard::detail {
namespace {

/// A thread that a shard starts would otherwise share that shard's one CPU.
void allow_cpus(std::thread& thread, const std::vector<unsigned>& cpus) {
  std::vector<cpu_set_t> set((*std::ranges::max_element(cpus) / CPU_SETSIZE) + 1);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  for (const unsigned cpu : cpus) CPU_SET_S(cpu, bytes, set.data());
  pthread_setaffinity_np(thread.native_handle(), bytes, set.data());
}

}  // namespace

void blocking_call_base::send(shard& entrance) noexcept {
  entrance.tally().add(shard_counter::blocking_calls);
  lane_ = &entrance.commons().blocking[chosen_];
  if (error refusal = lane_->submit(*this)) answer_request(std::move(refusal));
}

bool blocking_call_base::cancel() noexcept {
  if (lane_->withdraw(*this)) answer_request(errc::cancelled);
  return false;
}

void blocking_call_base::perform() noexcept {
  error outcome;
  try {
    outcome = call();
  } catch (...) {
    outcome = error::from_exception(std::current_exception());
  }
  lane_->note_free_thread();
  answer_request(std::move(outcome));
}

blocking_lane::blocking_lane(const char* thread_name, unsigned max_threads,
                             std::vector<unsigned> cpus)
    : thread_name_(thread_name), max_threads_(max_threads), cpus_(std::move(cpus)) {}

error blocking_lane::submit(blocking_call_base& call) noexcept {
  std::unique_lock lock(mutex_);
  const std::size_t threads = threads_.size() + stand_ins_;
  if (queued_ + busy_ >= threads && threads < max_threads_) {
    try {
      start_thread();
    } catch (const std::system_error& refusal) {
      if (threads_.empty()) {
        return {refusal.code(), "cannot start a thread for a blocking call (" +
                                    refusal.code().message() + "): raise ulimit -u"};
      }
    }
  }
  calls_.push_back(call);
  ++queued_;
  lock.unlock();
  wanted_.notify_one();
  return {};
}

// It inherits the shard's blocked signals.
void blocking_lane::start_thread() {
  if (start_stand_in_) {
    start_stand_in_([this] { return serve_as_stand_in(); });
    ++stand_ins_;
    return;
  }
  std::thread& started = threads_.emplace_back([this] { serve(); });
  pthread_setname_np(started.native_handle(), thread_name_);
  allow_cpus(started, cpus_);
}

bool blocking_lane::withdraw(blocking_call_base& call) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!call.linked()) return false;
  call.unlink();
  --queued_;
  return true;
}

void blocking_lane::note_free_thread() noexcept {
  const std::scoped_lock lock(mutex_);
  --busy_;
}

std::size_t blocking_lane::queued() const noexcept {
  const std::scoped_lock lock(mutex_);
  return queued_;
}

bool blocking_lane::owns_this_thread() const noexcept {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id) !=
         threads_.end();
}

void blocking_lane::serve() noexcept {
  for (;;) {
    std::unique_lock lock(mutex_);
    wanted_.wait(lock, [this] { return stopping_ || queued_ != 0; });
    if (stopping_) return;
    perform_first(std::move(lock));
  }
}

/// It cannot wait for a call, so it ends when there is none.
bool blocking_lane::serve_as_stand_in() noexcept {
  std::unique_lock lock(mutex_);
  if (queued_ == 0) {
    --stand_ins_;
    return false;
  }
  perform_first(std::move(lock));
  return true;
}

void blocking_lane::perform_first(std::unique_lock<std::mutex> lock) noexcept {
  blocking_call_base& call = calls_.pop_front();
  --queued_;
  ++busy_;
  lock.unlock();
  call.perform();
}

void blocking_lane::stop() noexcept {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  std::vector<std::thread> leaving = std::exchange(threads_, {});
  lock.unlock();
  wanted_.notify_all();
  for (std::thread& thread : leaving) thread.join();
}

}  // namespace pinshard::detail
