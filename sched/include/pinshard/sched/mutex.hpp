// Keeps the other tasks of a shard out across a co_await.
#pragma once

#include <pinshard/sched/semaphore.hpp>

#include <optional>

namespace pinshard {

/// Tasks get the lock in the order of their arrival. It is not recursive: a task that locks it
/// twice waits for itself. It and its guards are only for the first shard that uses it, and it must
/// outlive its waiters and its guard. One that a job made may move while it is unlocked.
class mutex : detail::shard_local {
 public:
  /// Unlocks when it is destroyed, or at release().
  using guard = semaphore::permit;

  /// Gives a guard. Cancellation ends the wait, but a lock that was already handed over wins.
  auto lock() noexcept { return turn_.acquire(); }
  /// Gives nothing if the mutex is locked.
  [[nodiscard]] std::optional<guard> try_lock() noexcept { return turn_.try_acquire(); }

 private:
  static constexpr semaphore::complaints complaints{
      .off_shard = "a mutex or its guard was used off its shard: reach it with call_on()",
      .destroyed_in_use = "a mutex was destroyed while it was locked"};

  semaphore turn_{1, complaints};
};

}  // namespace pinshard
