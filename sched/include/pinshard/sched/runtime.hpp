// Starts and stops the shards, and runs a task on them from a plain thread.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/driver_options.hpp>
#include <pinshard/sched/load_limits.hpp>
#include <pinshard/sched/runtime_handle.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace pinshard {

struct runtime_options {
  static constexpr unsigned max_shards = 1024;
  static constexpr unsigned max_blocking_threads = 4096;
  static constexpr duration min_slice = 1us;
  static constexpr duration max_slice = 1s;

  /// By default one for each of `cpus`, or else for each allowed CPU within the cgroup's quota.
  std::optional<unsigned> shards{};
  /// The CPUs to pin to, by the kernel's numbers, in the order of the shards. By default the
  /// allowed ones, with physical cores before their siblings.
  std::vector<unsigned> cpus{};
  /// How long an idle shard polls before it sleeps. By default it polls briefly, and only while
  /// that has lately been finding work.
  std::optional<duration> spin{};
  /// Whether idle shards take jobs from busy ones. If not, a job stays where it was offloaded.
  bool steal = true;
  /// How long a shard runs jobs before it turns to its I/O and its tasks again.
  duration slice = 100us;
  /// The most threads that run_blocking() uses at once. They are started as they are needed.
  unsigned blocking_threads = 64;
  /// How much freed memory a shard keeps for reuse, for each size of frame or buffer. By default
  /// 8 MiB, and nothing under AddressSanitizer, which then sees every lifetime.
  std::optional<std::size_t> pool_size{};
  /// Makes random_bits() repeat from run to run.
  std::optional<std::uint64_t> seed{};
  load_limits limits{};
  driver_options driver{};
};

namespace detail {
class shard_threads;
}

/// A set of shards: pinned threads, each with its own loop. A process may have several, together or
/// one after another. Its members are for threads that are not its shards.
class runtime {
 public:
  /// Returns once every shard is ready. An error names the cause and the remedy.
  static result<runtime> start(const runtime_options& options = {});

  runtime(runtime&& other) noexcept;
  runtime& operator=(runtime&& other) noexcept;
  /// Calls stop().
  ~runtime();

  /// For other threads, which may keep it longer than the runtime lives.
  [[nodiscard]] runtime_handle handle() const noexcept;

  /// As runtime_handle::run().
  template <class Function>
  result<detail::value_of_call<Function>> run(Function function, const std::stop_token& stop = {}) {
    return handle().run(std::move(function), stop);
  }

  /// Cancels whatever plain threads are running, waits for it, and ends the shards. Connections
  /// that were closed with output still queued get up to `grace` to deliver it.
  ///
  /// Several threads may call it at once: the first one's grace counts, and all wait for the end.
  /// On one of the runtime's own threads, a shard or one of run_blocking(), it aborts.
  void stop(duration grace = 30s) noexcept;

  [[nodiscard]] unsigned shard_count() const noexcept;
  /// The CPU that a shard is pinned to.
  [[nodiscard]] unsigned cpu_of(unsigned shard) const noexcept;
  [[nodiscard]] const shard_counters& counters_of(unsigned shard) const noexcept;
  /// What an operator should know, such as that shards share a CPU, or why they use epoll.
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept;

 private:
  explicit runtime(std::unique_ptr<detail::shard_threads> threads) noexcept;

  std::unique_ptr<detail::shard_threads> threads_;
};

}  // namespace pinshard
