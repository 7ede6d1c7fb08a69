// The settings of the part of a shard that talks to the kernel.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstdint>

namespace pinshard {

/// How shards talk to the kernel. `automatic` is io_uring where that can be had, and else epoll,
/// with a warning that says why.
enum class backend : std::uint8_t { automatic, uring, epoll };

/// Parts of io_uring that are used where the kernel has them. Switching one off gives the path that
/// a kernel without it takes.
struct uring_features {
  bool registered_ring = true;     ///< Spares the kernel a descriptor look-up on every entry.
  bool receive_cap = true;         ///< Stops a multishot receive at the connection's limit (6.17).
  bool direct_descriptors = true;  ///< Spares a look-up on every send of a busy socket (6.14).
  bool no_iowait = true;           ///< Keeps an idle shard from being shown as iowait (6.15).
};

struct driver_options {
  static constexpr unsigned min_ring_entries = 8;
  static constexpr unsigned max_ring_entries = 16'384;
  static constexpr unsigned max_receive_buffers = 32'768;

  pinshard::backend backend = backend::automatic;

  // The rest is for io_uring alone.

  /// How many operations one entry into the kernel can carry: 8 to 16,384. More than that in a turn
  /// only costs another entry.
  unsigned ring_entries = 512;
  /// The most receive buffers, of 20 KiB each, that a shard lends the kernel: 1 to 32,768. It
  /// starts with a few and adds more when they run out.
  unsigned receive_buffers = 1024;
  uring_features features{};
};

}  // namespace pinshard
