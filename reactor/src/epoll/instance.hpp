// One epoll instance: what it watches, its doorbell, and the system call that sleeps.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/reactor/result.hpp>

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace pinshard::detail::epoll {

/// Belongs to the thread that opens it, except for wake().
class instance {
 public:
  /// The doorbell's events carry this in place of a descriptor.
  static constexpr int doorbell = -1;

  explicit instance(shard_counters& tally) noexcept : tally_(&tally) {}

  result<> open();
  /// Leaves the doorbell, which other threads may still ring.
  void close() noexcept;

  /// Gives 0 or an errno. `known` is a guess at whether `target` is being watched already.
  [[nodiscard]] int watch(int target, std::uint32_t events, bool known) noexcept;
  void ignore(int target) noexcept;

  /// Asks the kernel for events, and with none sleeps for up to `timeout`. The last ones must have
  /// been taken.
  void look(duration timeout) noexcept;
  [[nodiscard]] bool has_events() const noexcept { return count_ != 0; }
  /// They last until the next look().
  [[nodiscard]] std::span<const epoll_event> take_events() noexcept {
    return {events_.data(), std::exchange(count_, 0)};
  }

  void wake() noexcept;

 private:
  // The kernel goes round the ready descriptors, so the rest come first at the next look. In a
  // larger batch the first reply waits longer, and the sockets leave the cache before their sends.
  static constexpr int max_events = 32;

  int wait_for_events(duration timeout) noexcept;

  shard_counters* tally_;
  descriptor epoll_;
  descriptor doorbell_;
  int slack_before_ = 0;
  bool has_pwait2_ = true;
  std::size_t count_ = 0;
  std::array<epoll_event, max_events> events_{};
};

}  // namespace pinshard::detail::epoll
