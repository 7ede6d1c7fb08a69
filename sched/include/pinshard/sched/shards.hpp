// Where a task or a job is, and how it reaches the other shards.
#pragma once

#include <pinshard/reactor/counters.hpp>
#include <pinshard/sched/detail/plain_call.hpp>
#include <pinshard/sched/detail/remote_call.hpp>
#include <pinshard/sched/group.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace pinshard {

/// The number of the calling shard, from 0. Like all in this file, only on a shard.
[[nodiscard]] unsigned this_shard() noexcept;
[[nodiscard]] unsigned shard_count() noexcept;

/// The counters of any shard of this runtime.
[[nodiscard]] const shard_counters& counters_of(unsigned shard) noexcept;

/// How much is waiting at this moment.
struct queue_depths {
  std::size_t jobs = 0;            ///< In one shard's own queue.
  std::size_t global_jobs = 0;     ///< In the queue that it shares with the others.
  std::size_t blocking_calls = 0;  ///< For a thread of the runtime's blocking pool.
};
[[nodiscard]] queue_depths queue_depths_of(unsigned shard) noexcept;

/// The next number from this shard's generator. Fast and well spread, and not for secrets.
[[nodiscard]] std::uint64_t random_bits() noexcept;

namespace detail {
/// Any thread.
[[nodiscard]] queue_depths queue_depths_of(shard& asked) noexcept;
/// Asserts unless a task, and not a job, is running.
void require_a_task(const char* complaint) noexcept;
}  // namespace detail

/// Calls `function(args...)` on another shard, or on this one, and gives its result here. It may
/// return a value, a result or a task. The function, its arguments and its value move between
/// threads, so none may hold a connection or anything else that belongs to one shard.
///
/// Calls from one shard to another start in the order in which they were made. Cancellation is
/// passed on, and the call ends only when the function has.
template <class Function, class... Args>
auto call_on(unsigned shard, Function function, Args... args) {
  detail::check_callable_elsewhere<Function, Args...>();
  if constexpr (detail::awaitable_call<Function, Args...>) {
    return detail::remote_awaiter(
        detail::remote_call(shard, std::move(function), std::move(args)...));
  } else {
    return detail::plain_call<Function, Args...>(shard, std::move(function), std::move(args)...);
  }
}

/// Calls a copy of `function` on every shard at once. The first failure cancels the others.
template <class Function>
task<> on_every_shard(Function function) {
  static_assert(std::is_void_v<detail::value_of_call<Function>>,
                "on_every_shard gives no values: store each in a vector at this_shard(), or use a "
                "sharded service's call_all()");
  return with_group([function = std::move(function)](task_group& calls) {
    for (unsigned shard = 0; shard < shard_count(); ++shard) {
      calls.spawn([shard, &function] { return call_on(shard, function); });
    }
  });
}

}  // namespace pinshard
