// The order in which a program's hooks, main task and background tasks start and end.
#pragma once

#include "settings.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/sched/event.hpp>

#include <atomic>
#include <stop_token>
#include <vector>

namespace pinshard::detail {

/// Each shard hosts a group for background tasks. The hosts are ready before on_start, and are
/// shielded from a stop request, so that background tasks go on while the servers drain.
class app_life {
 public:
  app_life(const app_options& options, const app_settings& settings, const app_task& main,
           std::stop_source stopping) noexcept
      : options_(&options),
        settings_(&settings),
        main_(&main),
        stopping_(std::move(stopping)),
        app_(*this, settings.listen) {}

  /// On shard 0. If a stop request cancels it, that is no failure.
  task<> run();
  /// On any shard.
  void start_in_background(task<> work, const void* caller);
  void stop() noexcept { stopping_.request_stop(); }
  /// On any thread: whether the main task has ended, or a failure has cancelled it.
  [[nodiscard]] bool ending() const noexcept { return ending_; }
  [[nodiscard]] bool serves_tls() const noexcept {
    return static_cast<bool>(settings_->servers.tls);
  }

 private:
  task<> run_foreground();
  task<> run_background();
  task<> host_background();
  task<> supervise(task<> work);
  void note(error failure);

  const app_options* options_;
  const app_settings* settings_;
  const app_task* main_;
  std::stop_source stopping_;
  app app_;
  std::vector<task_group*> background_;  // by shard, and each for that shard alone
  std::atomic<bool> ending_ = false;

  // The rest is for shard 0.
  task_group* foreground_ = nullptr;
  unsigned hosts_ready_ = 0;
  event all_hosts_ready_;
  event main_ended_;
  bool started_ = false;
  error first_failure_;
};

}  // namespace pinshard::detail
