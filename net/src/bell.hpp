// Waits for a semaphore, by which a shard or a signal handler can wake a thread without a lock.
#pragma once

#include <semaphore.h>

#include <chrono>
#include <ctime>

namespace pinshard::detail {

/// It may return early. The latest time there is stands for no deadline.
inline void await_bell(sem_t& bell, std::chrono::steady_clock::time_point deadline) noexcept {
  if (deadline == std::chrono::steady_clock::time_point::max()) {
    sem_wait(&bell);
    return;
  }
  const std::chrono::nanoseconds since_boot = deadline.time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
  const timespec until{.tv_sec = seconds.count(), .tv_nsec = (since_boot - seconds).count()};
  sem_clockwait(&bell, CLOCK_MONOTONIC, &until);
}

}  // namespace pinshard::detail
