// Lets plain threads into a runtime, and sees them out before it stops.
#pragma once

#include <pinshard/sched/detail/remote_work.hpp>

#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace pinshard::detail {

/// For any thread. Handles share it, so it may outlive its runtime.
class runtime_gate {
 public:
  void open(shard& entrance) noexcept;
  /// Cancels the work that is inside, and returns when all of it has ended.
  void close() noexcept;

  /// Blocks until `work` has ended.
  error pass(remote_work& work, const std::stop_token& stop);

 private:
  [[nodiscard]] shard* enter() noexcept;
  void leave() noexcept;

  std::stop_source closing_;
  std::mutex mutex_;  // guards the rest
  std::condition_variable emptied_;
  shard* entrance_ = nullptr;  // null while the gate is closed
  unsigned inside_ = 0;
};

}  // namespace pinshard::detail
