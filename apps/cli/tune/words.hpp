// Reads command lines, and shows them and other text from outside.
#pragma once

#include "measurement.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tune {

using words = std::vector<std::string>;

inline constexpr std::string_view variable_prefix = "PINSHARD_";

/// What `command` gives a flag, as "--name value" or "--name=value".
[[nodiscard]] words values_in(const words& command, std::string_view flag);
/// The last of those.
[[nodiscard]] std::optional<std::string> value_in(const words& command, std::string_view flag);
/// "PINSHARD_RING_ENTRIES" for "ring-entries".
[[nodiscard]] std::string variable_for(std::string_view name);
/// What a server would have for a setting, from its command or else from this process's variables.
[[nodiscard]] std::optional<std::string> setting_of(const words& server, const std::string& name);
[[nodiscard]] words as_flags(const choice& chosen);

/// Whether it is UTF-8 without control characters.
[[nodiscard]] bool is_printable(std::string_view text);
/// As it is if it is printable, and else in quotes with escapes.
[[nodiscard]] std::string printable(std::string_view text);
/// On one line, with quotes where a word needs them.
[[nodiscard]] std::string spell(const words& command);
/// As flags, or "the defaults".
[[nodiscard]] std::string spell(const choice& chosen);

}  // namespace tune
