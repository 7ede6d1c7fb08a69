// The load tool's report, for people and for programs.
#pragma once

#include "outcome.hpp"
#include "plan.hpp"

#include <string>
#include <utility>
#include <vector>

namespace load {

/// "200 × 1,234, 404 × 5".
[[nodiscard]] std::string describe_statuses(const status_counts& statuses);

/// The report as labels and values.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> summary(const plan& wanted,
                                                                       const outcome& found);

[[nodiscard]] std::string as_text(const plan& wanted, const outcome& found);
[[nodiscard]] std::string as_json(const plan& wanted, const outcome& found);
/// One page that loads nothing from outside.
[[nodiscard]] std::string as_html(const plan& wanted, const outcome& found);

}  // namespace load
