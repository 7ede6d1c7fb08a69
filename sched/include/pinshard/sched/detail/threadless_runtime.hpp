// A runtime without threads, for a simulator that takes turns between its shards.
#pragma once

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/runtime.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace pinshard::detail {

/// All of it is for one thread, whose owner runs each shard's loop.
class threadless_runtime {
 public:
  /// Makes one queued blocking call. Once there is none it says false, and its thread has ended.
  using blocking_work = std::function<bool()>;

  struct stand_ins {
    std::function<std::unique_ptr<driver>(shard&)> make_driver;
    /// For a thread of the blocking pool. It must return before it calls the work.
    std::function<void(blocking_work)> start_thread;
  };

  /// `options` has its `shards` and its `seed`. Its `cpus` and its `driver` are not looked at.
  static result<std::unique_ptr<threadless_runtime>> make(const runtime_options& options,
                                                          const stand_ins& parts);
  threadless_runtime(threadless_runtime&&) = delete;
  threadless_runtime& operator=(threadless_runtime&&) = delete;
  ~threadless_runtime();

  [[nodiscard]] std::span<const std::unique_ptr<shard>> shards() const noexcept { return shards_; }
  /// Once. Each shard is stopped() when it has wound down.
  void request_stop(duration grace) noexcept;

 private:
  threadless_runtime(const runtime_options& options, const stand_ins& parts);

  std::unique_ptr<runtime_commons> commons_;
  std::vector<std::unique_ptr<shard>> shards_;
  std::vector<stop_message> stop_messages_;
};

}  // namespace pinshard::detail
