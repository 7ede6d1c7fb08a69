// What the commands' reports have in common.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace cli {

/// 1234567 gives "1,234,567".
[[nodiscard]] std::string with_commas(std::uint64_t number);
/// To three figures, with a unit: "1.25 ms".
[[nodiscard]] std::string readable(pinshard::duration latency);
[[nodiscard]] double seconds_in(pinshard::duration span);

/// One line, with its value in the column that all reports use.
[[nodiscard]] std::string row(std::string_view label, std::string_view value);

/// Writes to standard output, and flushes it. Sets errno if it fails.
[[nodiscard]] bool print(const std::string& text);

}  // namespace cli
