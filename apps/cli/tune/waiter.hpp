// The one place where the tuner blocks, and so where it hears signals and keeps to its budget.
#pragma once

#include "../common/owned_fd.hpp"
#include "child.hpp"

#include <pinshard/reactor/clock.hpp>

#include <functional>
#include <initializer_list>

namespace tune {

/// The budget runs from its construction. From then on SIGINT, SIGTERM and SIGHUP stay blocked for
/// the life of the process, which must have only this thread.
class waiter {
 public:
  /// `on_tick` is called a few times a second while it waits.
  waiter(pinshard::duration budget, std::function<void(pinshard::duration elapsed)> on_tick);

  /// Takes in what the children write until `done`, or for at most `patience`, and says whether it
  /// is done. Fails with errc::timed_out at the end of the budget, and errc::cancelled on a signal.
  pinshard::result<bool> wait(std::initializer_list<child*> children,
                              const std::function<bool()>& done,
                              pinshard::duration patience = pinshard::forever);

  [[nodiscard]] pinshard::duration elapsed() const;
  /// The one that cancelled a wait, or 0.
  [[nodiscard]] int signal_received() const noexcept { return signal_received_; }

 private:
  pinshard::duration budget_;
  std::function<void(pinshard::duration)> on_tick_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  cli::owned_fd signals_;
  int signal_received_ = 0;
};

}  // namespace tune
