// Measures what stealing costs for each job as the shards grow in number.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace pinshard::scenarios {

struct stealing_cost {
  unsigned shards = 0;
  /// Those for which a sleeper was called, and those of lookouts.
  double wake_ups_per_job = 0;
  double attempts_per_job = 0;
  double share_stolen = 0;
};

struct cost_curve {
  /// From 8 to 64 shards: 0 if a cost stays as it is, 1 if it grows as the shards do, and 2 if as
  /// their square. Of the two costs, the worse.
  [[nodiscard]] double exponent() const;

  std::string_view workload;
  std::vector<stealing_cost> points;
};

/// Halfway between growing with the shards and growing with their square.
inline constexpr double largest_exponent = 1.5;

result<std::vector<cost_curve>> measure_stealing();
[[nodiscard]] std::string table_of(const std::vector<cost_curve>& curves);

}  // namespace pinshard::scenarios
