// Starts and stops the shards, and runs a task on them from a plain thread.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/driver_options.hpp>
#include <pinshard/sched/detail/remote_call.hpp>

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

  /// By default one for each of `cpus`, or else for each allowed CPU within the cgroup's quota.
  std::optional<unsigned> shards{};
  /// The CPUs to pin to, by the kernel's numbers, in the order of the shards. By default the
  /// allowed ones, with physical cores before their siblings.
  std::vector<unsigned> cpus{};
  /// How long an idle shard polls before it sleeps. By default it polls briefly, and only while
  /// that has lately been finding work.
  std::optional<duration> spin{};
  /// How much freed memory a shard keeps for reuse, for each size of frame or buffer. By default
  /// 8 MiB, and nothing under AddressSanitizer, which then sees every lifetime.
  std::optional<std::size_t> pool_bytes{};
  /// Makes random_bits() repeat from run to run.
  std::optional<std::uint64_t> seed{};
  driver_options driver{};
};

namespace detail {

class shard_threads;

/// A remote call whose caller is a plain thread.
class blocking_call_base : private remote_call {
 public:
  error run_on(shard& callee, const std::stop_token& stop);

 protected:
  ~blocking_call_base() = default;

 private:
  struct answers;
  void answer(message answered) noexcept final;

  answers* answers_ = nullptr;
};

template <class Function>
struct blocking_call final : blocking_call_base {
  using value_type = typename packaged_call<Function>::value_type;

  explicit blocking_call(Function function) : call(std::move(function)) {}
  unstarted_task make_task() override { return call.make_task(slot); }

  packaged_call<Function> call;
  value_slot<value_type> slot;
};

}  // namespace detail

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

  /// Calls `function()` on shard 0 and blocks until its task has ended. A stop request cancels the
  /// task. Several threads may be in run() at once.
  template <class Function>
  result<detail::value_of_call<Function>> run(Function function, const std::stop_token& stop = {}) {
    detail::blocking_call<Function> call(std::move(function));
    if (error failure = call.run_on(first_shard(), stop)) return failure;
    return call.slot.take_result();
  }

  /// Ends the shards, after every run() has returned. Connections that were closed with output
  /// still queued get up to `grace` to deliver it.
  void stop(duration grace = 30s) noexcept;

  [[nodiscard]] unsigned shard_count() const noexcept;
  /// The CPU that a shard is pinned to.
  [[nodiscard]] unsigned cpu_of(unsigned shard) const noexcept;
  [[nodiscard]] const counters& counters_of(unsigned shard) const noexcept;
  /// What an operator should know about the placement, such as shards that share a CPU.
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept;

 private:
  explicit runtime(std::unique_ptr<detail::shard_threads> threads) noexcept;
  [[nodiscard]] detail::shard& first_shard() const noexcept;

  std::unique_ptr<detail::shard_threads> threads_;
};

}  // namespace pinshard
