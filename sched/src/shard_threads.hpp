// The threads that run a runtime's shards.
#pragma once

#include "runtime_commons.hpp"
#include "stealing/job_scheduler.hpp"
#include "topology/topology.hpp"

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/runtime.hpp>

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace pinshard::detail {

/// A shard is made on its own thread, so that its memory is local and its ring is that thread's. It
/// is destroyed only with this object, after every thread has ended, because a sender may still be
/// waking a shard that has already read its message and stopped.
class shard_threads {
 public:
  shard_threads(placement plan, const runtime_options& options);
  shard_threads(shard_threads&&) = delete;
  shard_threads& operator=(shard_threads&&) = delete;
  ~shard_threads();

  /// Returns when every shard is ready or has failed.
  result<> start(const topology& machine, const runtime_options& options);
  void stop(duration grace) noexcept;
  /// After start(): why some shard could not have io_uring, if the machine is the reason.
  [[nodiscard]] const error& uring_refusal() const noexcept { return uring_refusal_; }

  [[nodiscard]] const runtime_commons& commons() const noexcept { return commons_; }
  [[nodiscard]] const placement& plan() const noexcept { return plan_; }
  [[nodiscard]] shard& at(unsigned index) const noexcept;

 private:
  [[nodiscard]] job_setup job_setup_for(unsigned index, const topology& machine,
                                        duration slice) const;
  result<std::unique_ptr<driver>> make_driver(const driver_options& options, shard_counters& tally);
  result<> build_shard(unsigned index, const topology& machine, const runtime_options& options);

  placement plan_;
  runtime_commons commons_;
  std::shared_ptr<job_team> team_;  // null with stealing off
  std::vector<std::unique_ptr<shard>> shards_;
  std::mutex refusing_;  // shards start side by side
  error uring_refusal_;
  std::mutex stopping_;  // held for the whole of a stop()
  std::vector<std::thread> threads_;
};

}  // namespace pinshard::detail
