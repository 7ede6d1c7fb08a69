// The load tool's report, for people and for programs.
#pragma once

#include "outcome.hpp"
#include "plan.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace load {

/// 1234567 gives "1,234,567".
[[nodiscard]] std::string with_commas(std::uint64_t number);
/// To three figures, with a unit: "1.25 ms".
[[nodiscard]] std::string readable(pinshard::duration latency);
/// "200 × 1,234, 404 × 5".
[[nodiscard]] std::string readable(const status_counts& statuses);

/// The report as labels and values.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> summary(const plan& wanted,
                                                                       const outcome& found);

[[nodiscard]] std::string as_text(const plan& wanted, const outcome& found);
[[nodiscard]] std::string as_json(const plan& wanted, const outcome& found);
/// One page that loads nothing from outside.
[[nodiscard]] std::string as_html(const plan& wanted, const outcome& found);

}  // namespace load
