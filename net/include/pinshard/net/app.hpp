// Everything that a server's main() needs: flags, shards, signals and exit codes.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/task.hpp>
#include <pinshard/sched/time.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace pinshard {

namespace detail {
class app_life;
}

/// The version of this library, such as "0.1.0".
[[nodiscard]] std::string_view version() noexcept;

/// A running program. Its members may be used from any of its shards.
class app {
 public:
  app(app&&) = delete;
  app& operator=(app&&) = delete;
  ~app() = default;

  /// From --listen.
  [[nodiscard]] const address& listen_address() const noexcept { return listen_address_; }
  /// Whether --tls-cert was given. Listeners then serve TLS, unless their options say otherwise.
  [[nodiscard]] bool serves_tls() const noexcept;

  /// Does what SIGTERM does: cancels the main task, so that its servers drain and the program exits
  /// 0.
  void stop() noexcept;

  /// Starts a background task on the calling shard, as task_group::spawn() does. It is cancelled
  /// once the main task has ended, and after that it is never started. If it fails, the program
  /// stops and exits 1.
  template <class Function, class... Args>
  PINSHARD_KNOWS_ITS_CALLER void spawn(Function function, Args... args) {
    detail::check_spawnable<Function, Args...>();
    start_in_background(detail::call_as_task(std::move(function), std::move(args)...),
                        __builtin_return_address(0));
  }

 private:
  friend class detail::app_life;
  app(detail::app_life& life, const address& listen_address) noexcept
      : life_(&life), listen_address_(listen_address) {}
  void start_in_background(task<> work, const void* caller);

  detail::app_life* life_;
  address listen_address_;
};

/// A step of a program's life. It runs on shard 0.
using app_task = std::function<task<>(app&)>;

struct app_options {
  /// For --help and for messages. By default the name of the program's file.
  std::string name{};
  std::string description{};
  /// For --version. By default the library's.
  std::string version{};
  /// The default of --listen is this port on loopback.
  std::uint16_t port = 7070;
  /// False for a client, which has no --listen and none of a server's limits.
  bool server = true;
  flag_set flags{};
  /// Runs before the main task. If it fails, neither that nor on_stop runs.
  app_task on_start{};
  /// Runs after the main task, however that ended, and after the background tasks. It has
  /// --drain-timeout to finish.
  app_task on_stop{};
};

/// Reads the settings from the flags, the environment and --config, starts the shards and runs
/// `main`. It returns what the process should exit with: 0 on success, 1 on failure and 2 for bad
/// usage, the last two after one line on standard error. SIGINT or SIGTERM cancels `main`, which is
/// a success, and a second signal exits at once.
[[nodiscard]] int run_app(int argc, const char* const* argv, const app_options& options,
                          const app_task& main);
[[nodiscard]] int run_app(int argc, const char* const* argv, const app_task& main);

}  // namespace pinshard
