// A bounded record of what one shard does for a while.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/sched/detail/continuation.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <vector>

namespace pinshard::detail {

struct trace_event {
  enum class kind : std::uint8_t {
    task,
    job,
    steal,
    io,    ///< Submitting and collecting, without waiting.
    spin,  ///< Polling that found work.
    wait,  ///< Asleep until I/O, a timer or a message.
    park,  ///< The same, and ready to be called for jobs.
  };

  kind what = kind::task;
  std::uint32_t jobs = 0;  // for a steal
  time_point began{};
  time_point ended{};
  std::source_location function{};
};

/// Its shard adds to it, and meanwhile any thread may read what is there. Steals, parks and sleeps
/// are told from the counters, so the code that does them need not know of traces.
class trace_log {
 public:
  explicit trace_log(std::size_t capacity) : events_(capacity) {}

  /// On the shard, before anything is added.
  void begin(const shard_counters& tally, time_point until) noexcept;

  /// Where the task that `next` resumes is, or nowhere if it is new or just a message.
  static std::source_location task_behind(const continuation& next) noexcept {
    const suspension* suspended = next.as_suspension();
    return suspended != nullptr ? suspended->place() : std::source_location();
  }

  void add_task(std::source_location function, time_point began, time_point ended) noexcept;
  void add_job(std::source_location function, time_point began, time_point ended) noexcept;
  /// For the time between two turns.
  void add_pause(time_point began, time_point ended) noexcept;
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  // For any thread.

  [[nodiscard]] std::span<const trace_event> events() const noexcept {
    return std::span(events_).first(size_.load(std::memory_order_acquire));
  }
  [[nodiscard]] bool full() const noexcept { return events().size() == events_.size(); }

 private:
  void add(const trace_event& event) noexcept;
  void note_steals(time_point now) noexcept;
  /// Since it was last asked.
  std::uint64_t growth_of(shard_counter which) noexcept;

  std::vector<trace_event> events_;
  std::atomic<std::size_t> size_ = 0;
  time_point until_;
  bool complete_ = false;
  const shard_counters* tally_ = nullptr;
  shard_counters seen_;
};

}  // namespace pinshard::detail
