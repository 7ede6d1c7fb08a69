// Dates in fields: RFC 9110 section 5.6.7.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace pinshard::detail::static_files {

using date = std::chrono::sys_seconds;

[[nodiscard]] std::string format_date(date when);
/// Takes all three forms. `today` decides the century of a year with two digits.
[[nodiscard]] std::optional<date> parse_date(std::string_view text, date today);

}  // namespace pinshard::detail::static_files
