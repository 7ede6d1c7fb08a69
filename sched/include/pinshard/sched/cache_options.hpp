// A cache's settings, and what it counts.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/sendable.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pinshard {

class cache_store;

struct cache_options {
  /// A value is gone after its hard TTL, which is this one with jitter.
  duration ttl = 60s;
  /// From 0 to 1. Each hard TTL is drawn uniformly from this share of `ttl` either side of it.
  double jitter = 0.1;
  /// From 0 to 1. A value is fresh for this share of its hard TTL, and stale for the rest.
  double soft_fraction = 0.8;
  /// Whether the one call whose loader refreshes a stale value waits for the new one.
  bool wait_for_refresh = false;

  /// On each shard, counting its copies of what other shards have loaded.
  std::size_t max_entries = 100'000;
  /// On each shard, in the units of the function that with_cache() was given to weigh with.
  std::size_t max_weight = SIZE_MAX;
  /// On each shard. A call that needs one more fails with errc::limit_exceeded.
  std::size_t max_loads = 10'000;
  /// A loader is cancelled after this long, and its waiters fail with errc::timed_out.
  duration load_timeout = 30s;

  /// Shares the values and the loads with other processes. Each cache needs a store of its own.
  std::shared_ptr<cache_store> store = nullptr;
  /// How long a process that dies while it loads holds up the others. From 1 ms to a day.
  duration lease_time = 5s;
  /// A call of the store that takes longer has failed. Its wait for a turn does not count.
  duration store_timeout = 1s;
  /// After a failure, loads, put() and invalidate() leave the store alone for this long.
  duration store_back_off = 1s;
};

/// Sums over the shards. All but the last two count from the start and only grow.
struct cache_stats {
  std::uint64_t hits = 0;            ///< Calls of get() that found a fresh value on their shard.
  std::uint64_t stale_hits = 0;      ///< Those that found a stale one.
  std::uint64_t misses = 0;          ///< Those that found none.
  std::uint64_t coalesced = 0;       ///< Answers with value_source::coalesced.
  std::uint64_t loads = 0;           ///< Loaders that were started.
  std::uint64_t failed_loads = 0;    ///< Those that failed, timed out or were cancelled.
  std::uint64_t refused_loads = 0;   ///< Loads that were over `max_loads`.
  std::uint64_t evictions = 0;       ///< Entries removed to make room.
  std::uint64_t expirations = 0;     ///< Entries removed after their hard TTL.
  std::uint64_t store_hits = 0;      ///< Loads that a fresh value in the store made needless.
  std::uint64_t store_failures = 0;  ///< Failed calls of the store, and bad records or values.
  std::uint64_t lost_leases = 0;     ///< Loads whose lease ended before they did.
  std::uint64_t entries = 0;         ///< Entries now, with a key counted on each shard that has it.
  std::uint64_t weight = 0;          ///< Their weight.
};

template <>
inline constexpr bool enable_sendable<cache_stats> = true;

/// How old a value is, and how old it may get.
struct lifespan {
  duration age{};
  duration soft_ttl{};
  duration hard_ttl{};
  duration
      jitter{};  ///< What was added to the cache's `ttl` to give the hard TTL. May be negative.

  [[nodiscard]] bool soft_expired() const noexcept { return age >= soft_ttl; }
  [[nodiscard]] bool hard_expired() const noexcept { return age >= hard_ttl; }
};

}  // namespace pinshard
