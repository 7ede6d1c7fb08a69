// Keeps the library's own threads off the shards' cores.
#pragma once

#include <sched.h>
#include <unistd.h>

namespace pinshard::detail {

/// For a thread that may have been started by a shard, and so be pinned to that shard's CPU.
inline void unpin_this_thread() noexcept {
  if (cpu_set_t cpus; sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0) {
    sched_setaffinity(0, sizeof cpus, &cpus);
  }
}

}  // namespace pinshard::detail
