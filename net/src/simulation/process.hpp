// One runtime's life on a simulated host, from its start to the search for what it has leaked.
#pragma once

#include "driver.hpp"
#include "ethernet.hpp"

#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/detail/remote_call.hpp>
#include <pinshard/sched/detail/threadless_runtime.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace pinshard::detail::simulation {

class process final : public list_node<process>, private remote_work::requester {
 public:
  /// `on_end` runs on the process's main fiber, and may destroy the process.
  using ending = std::move_only_function<void(error outcome)>;

  process(world& around, ports& directory, ethernet& link, unsigned host,
          const sim::host_options& settings, sim::body main);
  process(process&&) = delete;
  process& operator=(process&&) = delete;
  ~process() { unlink(); }

  void start(ending on_end);
  /// Any fiber, any number of times.
  void cancel() noexcept;
  /// So that a run can wind down even after a wake-up was lost.
  void wake_every_shard() noexcept;

  [[nodiscard]] bool has_the_device_of(unsigned host) const noexcept {
    return link_ != nullptr && host == host_;
  }
  /// Not for a shard.
  void add_censuses(std::vector<census>& to) const;
  void add_counts(std::span<std::uint64_t, counter_count> to) const noexcept;
  [[nodiscard]] wait_purpose purpose() const noexcept;

 private:
  [[nodiscard]] error run();
  void start_thread(std::string name, timeline::action work);
  void run_shard(unsigned index) noexcept;
  void await_main() noexcept;
  void on_answer(remote_work::message answered) noexcept override;
  void rouse() noexcept;
  void check_no_task_is_left() const;
  [[nodiscard]] std::string describe_leak() const;
  void check_all_is_released() const;
  [[nodiscard]] std::span<const std::unique_ptr<shard>> shards() const noexcept;

  world* world_;
  ethernet* link_;  // null unless it has the native stack
  unsigned host_;
  runtime_options options_;
  kernel system_;
  remote_call<sim::body> main_;
  value_slot<void> nothing_;
  std::vector<simulated_driver*> drivers_;
  std::unique_ptr<threadless_runtime> runtime_;

  timeline::fiber* main_thread_ = nullptr;
  unsigned other_threads_ = 0;
  unsigned answers_due_ = 1;
  bool cancel_wanted_ = false;
};

/// The tree of these tasks, with a line break before each line.
[[nodiscard]] std::string tree_of(std::span<const census> shards);

}  // namespace pinshard::detail::simulation
