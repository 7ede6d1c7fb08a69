// What a run of the load tool, or one shard's part of it, found.
#pragma once

#include "histogram.hpp"

#include <pinshard/reactor/error.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace load {

struct outcome {
  /// Replies are also counted for each of this many equal parts of the planned duration.
  static constexpr std::size_t intervals = 50;

  void fail(pinshard::error why);
  void merge(const outcome& other);

  std::size_t connections = 0;  ///< Those that were established.
  std::uint64_t requests = 0;   ///< Those that were answered, with every byte right.
  std::uint64_t unanswered = 0;
  std::size_t errors = 0;  ///< Connections that failed, to open or later.
  pinshard::error first_error;
  pinshard::duration elapsed{};
  /// An unanswered request counts with the time for which it had waited.
  histogram latency;
  std::vector<std::uint64_t> replies_by_interval = std::vector<std::uint64_t>(intervals);
};

/// Shards add to this in batches, and the progress line reads it.
struct progress {
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::uint64_t> requests = 0;
  std::atomic<bool> sending = false;
};

}  // namespace load
