// The expensive thing that the cache protects.
#pragma once

#include "ledger.hpp"
#include "order.hpp"

#include <pinshard/sched/job.hpp>
#include <pinshard/sched/sharded.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace lab {

using digest = std::uint32_t;

/// A stretch of time that a caller spent in the origin, on one shard.
struct stay {
  bool computing = false;  // or else in the delay
  unsigned shard = 0;
  time_point from;
  time_point to;
};

/// The origin as the callers of one order see it. It is safe to share, since each writes only its
/// own stays.
struct origin {
  origin(order asked, sharded<ledger> books)
      : wanted(std::move(asked)), ledgers(std::move(books)), stays(wanted.concurrency) {}

  const order wanted;
  const sharded<ledger> ledgers;
  std::vector<std::vector<stay>> stays;  // by caller
  std::atomic<unsigned> inside = 0;
  std::atomic<unsigned> most_inside = 0;
};

}  // namespace lab

template <>
inline constexpr bool pinshard::enable_sendable<std::shared_ptr<lab::origin>> = true;

namespace lab {

/// Waits for the order's delay, as for a database, and then really runs every round.
job<digest> compute(std::string key, std::shared_ptr<origin> source, unsigned caller);

}  // namespace lab
