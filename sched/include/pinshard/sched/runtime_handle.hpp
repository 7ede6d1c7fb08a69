// How plain threads get work done on a runtime's shards.
#pragma once

#include <pinshard/sched/detail/remote_call.hpp>
#include <pinshard/sched/job.hpp>

#include <memory>
#include <stop_token>
#include <utility>

namespace pinshard {

namespace detail {
class runtime_gate;
}

/// A copyable way into a runtime, for any number of threads at once. Each call blocks its thread
/// until the work has ended. On a shard that would be a deadlock, so there it fails with
/// std::errc::resource_deadlock_would_occur.
///
/// Stopping the runtime cancels the calls in progress, and later ones get errc::shutting_down.
class runtime_handle {
 public:
  /// Calls `function()` on shard 0. It may return a value, a result or a task. A stop request
  /// cancels it.
  template <class Function>
  result<detail::value_of_call<Function>> run(Function function,
                                              const std::stop_token& stop = {}) const {
    return run_on(0, std::move(function), stop);
  }

  template <class Function>
  result<detail::value_of_call<Function>> run_on(unsigned shard, Function function,
                                                 const std::stop_token& stop = {}) const {
    return finish(detail::remote_call(shard, std::move(function)), stop);
  }

  /// As pinshard::offload(), and gives the result. Whichever shard has time first takes the job.
  template <class Function, class... Args>
  auto offload(Function function, Args... args) const {
    return finish(detail::offloaded_job(detail::make_job(std::move(function), std::move(args)...)),
                  {});
  }

 private:
  friend class runtime;
  friend runtime_handle this_runtime() noexcept;

  explicit runtime_handle(std::shared_ptr<detail::runtime_gate> gate) noexcept
      : gate_(std::move(gate)) {}

  template <class Work>
  result<typename Work::value_type> finish(Work work, const std::stop_token& stop) const {
    detail::value_slot<typename Work::value_type> slot;
    work.deliver_to(slot);
    if (error failure = block_on(work, stop)) return failure;
    return slot.take_result();
  }
  error block_on(detail::remote_work& work, const std::stop_token& stop) const;

  std::shared_ptr<detail::runtime_gate> gate_;
};

template <>
inline constexpr bool enable_sendable<runtime_handle> = true;

/// The runtime of the calling shard.
[[nodiscard]] runtime_handle this_runtime() noexcept;

}  // namespace pinshard
