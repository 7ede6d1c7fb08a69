// Guards a waiting line that the tasks and jobs of any shard may join.
#pragma once

#include <pinshard/sched/detail/continuation.hpp>

#include <pthread.h>

#include <mutex>

namespace pinshard::detail {

class shard;

/// For any thread. What is done under its lock is short, and never runs a coroutine.
class shared_access {
 public:
  /// Waits on its own shard, and is sent back there as a message when it is completed.
  class waiter : public wait {
   public:
    static constexpr audience awaited_by = audience::tasks_and_jobs;

    /// Under the lock, from any thread, which must not touch the waiter afterwards.
    void complete(error failure = {}) noexcept;

   protected:
    waiter() = default;
    waiter(waiter&&) noexcept = default;
    ~waiter() = default;

   private:
    friend shared_access;

    void interrupt() noexcept final;
    void run() noexcept final;

    bool in_line_ = false;  // under the lock
    shared_access* access_ = nullptr;
    shard* home_ = nullptr;
  };

  shared_access() = default;
  shared_access(shared_access&&) = delete;
  shared_access& operator=(shared_access&&) = delete;
  ~shared_access() { pthread_mutex_destroy(&mutex_); }

  [[nodiscard]] std::unique_lock<shared_access> enter() noexcept { return std::unique_lock(*this); }
  void await_exit() noexcept { const auto entered = enter(); }
  /// Under the lock, for a waiter that is joining a line.
  void enlist(waiter& joining) noexcept;

  void lock() noexcept { pthread_mutex_lock(&mutex_); }
  void unlock() noexcept { pthread_mutex_unlock(&mutex_); }

 private:
  // It spins for a moment first, where std::mutex would put the whole shard to sleep at once.
  pthread_mutex_t mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
};

}  // namespace pinshard::detail
