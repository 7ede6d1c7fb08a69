// What a shard does when it is given more than it can take.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <cstddef>

namespace pinshard {

/// Each holds for every shard by itself.
struct load_limits {
  static constexpr std::size_t min_queue_memory = std::size_t{64} * 1024;

  /// A request that has waited longer than this for the CPU is late. With `forever` none is.
  duration shed_delay = 25ms;
  /// Late requests are refused once they have kept coming for this long, so a shorter burst is
  /// served whole. Refusing ends when none has been late for as long.
  duration shed_after = 1s;
  /// The bytes that the queues of all connections may hold together: 64 KiB or more. Beyond it each
  /// connection is held to one small read and one write.
  std::size_t queue_memory = std::size_t{128} << 20U;
  /// How long tasks may run between two looks at I/O and timers, once they have proved that slow.
  duration max_turn = 500us;
};

}  // namespace pinshard
