// What the native stack's TCP may hold.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstddef>

namespace pinshard {

/// Each holds for every shard by itself.
struct native_limits {
  /// In any state. Beyond it SYNs are ignored, and connecting fails.
  std::size_t max_connections = 16'000'000;
  /// In TIME_WAIT, or closed here and waiting for the peer's FIN. Further ones are forgotten.
  std::size_t max_time_wait = 262'144;
  /// In bytes. Beyond it a segment that is out of order is dropped, and the peer sends it again.
  std::size_t reassembly_limit = std::size_t{64} << 20U;
};

}  // namespace pinshard
