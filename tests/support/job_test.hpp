// What tests of jobs share.
#pragma once

#include "task_test.hpp"

#include <pinshard/sched/job.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

namespace pinshard::test {

/// A number that a test and its jobs can all see.
using shared_count = std::shared_ptr<std::atomic<int>>;

inline shared_count make_count() {
  return std::make_shared<std::atomic<int>>(0);
}

/// Holds the calling thread, as a task that never suspends would. False if it ran out of patience.
inline bool block_until(const std::function<bool()>& holds) {
  const auto give_up = std::chrono::steady_clock::now() + (patience / 2);
  while (!holds() && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
  return holds();
}

/// Computes until it is cancelled.
inline job<> toil() {
  for (;;) co_await checkpoint();
}

/// Computes until it finds itself on another shard than `from`.
inline job<> leave(unsigned from) {
  while (this_shard() == from) co_await checkpoint();
}

/// Runs `work` while the calling shard has tasks to run too, which makes even one job worth
/// stealing. They take a while, since only meanwhile is that job in the queue for a thief to find.
template <class Work>
task<detail::value_of_work<Work>> on_a_busy_shard(Work work) {
  std::optional<result<detail::value_of_work<Work>>> outcome;
  co_await with_group([&](task_group& both) -> task<> {
    both.spawn([]() -> task<> {
      for (;;) {
        for (const time_point start = now(); now() - start < 300us;) continue;
        co_await yield().or_fail();
      }
    });
    outcome.emplace(co_await detail::as_task(std::move(work)));
    both.cancel();
  }).or_fail();
  co_return co_await std::move(outcome).value_or(errc::failed).or_fail();
}

}  // namespace pinshard::test
