// Tells the parts that work only with the real kernel whether they have it.
#pragma once

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {

/// Only on a shard.
inline bool is_simulated() noexcept {
  return shard::current().io().name().contains("simulated");
}

}  // namespace pinshard::detail
