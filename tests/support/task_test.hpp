// Tests whose body is a task.
#pragma once

#include "backend.hpp"
#include "counts.hpp"
#include "errors.hpp"

#include <pinshard/sched/event.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/runtime.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/time.hpp>

#include <gtest/gtest.h>

#include <functional>
#include <optional>

namespace pinshard::test {

/// Only a hang takes this long.
inline constexpr duration patience = 60s;

/// As runtime::start, on the driver under test.
inline result<runtime> start_runtime(runtime_options options = {}) {
  options.driver.backend = on_epoll() ? backend::epoll : backend::uring;
  return runtime::start(options);
}

/// Runs `body` on shard 0 of a runtime of its own, and expects it to succeed.
inline void run_task(const std::function<task<>()>& body,
                     const runtime_options& options = {.shards = 2}) {
  auto shards = start_runtime(options);
  ASSERT_TRUE(shards) << shards.error().message();
  const result<> outcome = shards->run([&] { return within(patience, body); });
  EXPECT_TRUE(outcome) << "the test's task failed: " << outcome.error().message();
  shards->stop(0s);
}

/// Waits for something that has no event of its own.
inline task<> until(std::function<bool()> holds) {
  while (!holds()) co_await sleep_for(200us).or_fail();
}

/// Runs the tasks side by side. Each is queued in the order given.
template <class... Functions>
task<> together(Functions... functions) {
  return with_group([=](task_group& all) { (all.spawn(functions), ...); });
}

/// Runs `work` until it first waits, cancels it, and gives its result.
template <class Work>
task<detail::value_of_work<Work>> cancel_once_waiting(Work work) {
  std::optional<result<detail::value_of_work<Work>>> outcome;
  co_await with_group([&](task_group& scope) {
    scope.spawn([&]() -> task<> { outcome.emplace(co_await detail::as_task(std::move(work))); });
    scope.spawn([&] { scope.cancel(); });
  }).or_fail();
  co_return co_await std::move(outcome).value_or(errc::failed).or_fail();
}

/// Counts its living copies.
class tracer {
 public:
  explicit tracer(int& alive) : alive_(&alive) { ++*alive_; }
  tracer(const tracer& other) : alive_(other.alive_) { ++*alive_; }
  tracer& operator=(const tracer&) = delete;
  ~tracer() { --*alive_; }

 private:
  int* alive_;
};

}  // namespace pinshard::test

/// As TEST, with a coroutine for a body. It runs on shard 0 of two. Use EXPECT, since ASSERT
/// returns.
#define TASK_TEST(suite, name)                \
  pinshard::task<> suite##_##name();          \
  TEST(suite, name) {                         \
    pinshard::test::run_task(suite##_##name); \
  }                                           \
  pinshard::task<> suite##_##name()
