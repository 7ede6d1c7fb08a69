// Reads the shards' counters, from a task.
#pragma once

#include <pinshard/sched/shards.hpp>

#include <cstdint>

namespace pinshard::test {

/// On this shard.
inline std::uint64_t count_of(shard_counter which) {
  return counters_of(this_shard())[which];
}

/// On all shards.
inline std::uint64_t total_of(shard_counter which) {
  std::uint64_t total = 0;
  for (unsigned shard = 0; shard < shard_count(); ++shard) total += counters_of(shard)[which];
  return total;
}

}  // namespace pinshard::test
