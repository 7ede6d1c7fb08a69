// What has been counted since the last reset.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/fetched.hpp>

#include <array>
#include <cstdint>
#include <deque>

namespace lab {

using namespace pinshard;

enum class variant : std::uint8_t { naive, lock_only, singleflight };
inline constexpr std::array variants{variant::naive, variant::lock_only, variant::singleflight};

/// One burst, or the sum of several.
struct burst_counts {
  /// Each shard keeps so many of the latest, for the percentile.
  static constexpr std::size_t max_wall_times = 1000;

  std::uint64_t runs = 0;
  std::array<std::uint64_t, 4> callers{};  // by value_source
  unsigned depth = 0;                      // the most callers in the origin at once
  duration wall_time{};
  std::deque<duration> wall_times{};

  [[nodiscard]] std::uint64_t callers_of(value_source source) const {
    return callers[static_cast<std::size_t>(source)];
  }
  void add(const burst_counts& more);
};

/// One shard's, or the sum of all.
struct ledger {
  std::array<burst_counts, variants.size()> bursts;  // by variant
  std::uint64_t computations = 0;

  void note_computation() { ++computations; }
  void note_burst(variant kind, const burst_counts& counts);
  void reset() { *this = {}; }
  [[nodiscard]] ledger copy() const { return *this; }
  [[nodiscard]] static ledger sum(ledger total, const ledger& more);
};

}  // namespace lab

template <>
inline constexpr bool pinshard::enable_sendable<lab::ledger> = true;
