// What each shard counts about itself.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pinshard {

/// Each counts from the start of the runtime and only grows.
enum class counter : std::uint8_t {
  turns,               ///< Turns of the loop.
  resumptions,         ///< Tasks taken from the ready queue.
  preemptions,         ///< Tasks sent to the back of the queue for using up their budget.
  timers_fired,        ///< Timers that reached their deadline.
  messages_received,   ///< Messages from other threads.
  sleeps,              ///< Waits in the kernel with nothing to do.
  spins,               ///< Times that the shard polled before sleeping.
  spins_rewarded,      ///< Spins that found work.
  jobs_started,        ///< Jobs that this shard offloaded.
  job_runs,            ///< Times that a job began or went on here.
  job_overflows,       ///< Jobs that went to the global queue because its own was full.
  steals,              ///< Times that this shard took from another's queue.
  jobs_stolen,         ///< Jobs that it got that way.
  parks,               ///< Times that it went to sleep until called for jobs.
  lookouts,            ///< Times that it slept briefly, to watch for overdue jobs.
  wake_ups,            ///< Times that it was called for jobs.
  blocking_calls,      ///< Calls that it gave to the blocking pool.
  kernel_entries,      ///< Calls of io_uring_enter.
  pool_misses,         ///< Frames and buffers that had to come from the general allocator.
  pool_returns,        ///< Frames and buffers that came back from other threads.
  receives,            ///< Pieces of data that the kernel delivered.
  bytes_received,      ///< Their total size.
  receive_shortages,   ///< Receives that had to wait for a free buffer.
  sends,               ///< Sends given to the kernel.
  bytes_sent,          ///< Bytes that it took.
  accepts,             ///< Connections accepted, for this shard or for another.
  accept_pauses,       ///< Times that accepting paused for want of descriptors or room.
  connections_opened,  ///< Connections that made this shard their home.
  connections_closed,  ///< Those that have since let go of their socket.
  read_pauses,         ///< Times that a connection's input queue filled up.
  write_waits,         ///< Writes that found a connection's output queue full.
  idle_timeouts,       ///< Connections dropped for silence.
};

inline constexpr std::size_t counter_count = static_cast<std::size_t>(counter::idle_timeouts) + 1;

/// The enumerator's spelling, for publishing.
[[nodiscard]] std::string_view name_of(counter which) noexcept;

/// One shard's counters. That shard writes them and any thread may read them.
class counters {
 public:
  [[nodiscard]] std::uint64_t operator[](counter which) const noexcept {
    return values_[static_cast<std::size_t>(which)].load(std::memory_order_relaxed);
  }

  /// With one writer, a load and a store do the work of a locked instruction.
  void add(counter which, std::uint64_t amount = 1) noexcept {
    values_[static_cast<std::size_t>(which)].store((*this)[which] + amount,
                                                   std::memory_order_relaxed);
  }

 private:
  std::array<std::atomic<std::uint64_t>, counter_count> values_{};
};

}  // namespace pinshard
