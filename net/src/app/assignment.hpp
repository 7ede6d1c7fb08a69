// The values that the command line, the environment and the file give to flags.
#pragma once

#include <pinshard/net/flags.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::detail {

/// All that one source says about one flag.
struct assignment {
  std::string flag_name;
  /// Only one, unless the flag repeats.
  std::vector<std::string> values;
  /// For messages: "--shards", "PINSHARD_SHARDS" or "server.toml:3: shards".
  std::string origin;
};

/// The weakest first.
using assignments = std::vector<assignment>;

[[nodiscard]] inline bool is_positional(const flag& declared) noexcept {
  return !declared.name.starts_with('-');
}
[[nodiscard]] inline bool is_switch(const flag& declared) noexcept {
  return declared.value_name.empty();
}
[[nodiscard]] inline bool is_text(const flag& declared) noexcept {
  return declared.value_name == "TEXT";
}

/// The name without its leading dashes.
[[nodiscard]] std::string key_of(const flag& declared);

/// What `value` means to a switch or to an on|off flag. Nothing for any other flag.
[[nodiscard]] std::optional<bool> truth_of(const flag& declared, std::string_view value);

/// The one that counts, or null.
[[nodiscard]] const assignment* strongest(const assignments& given, const flag& declared);

/// Stores the strongest for each of `flags`, and checks the others. The error names the origin.
result<> store(const assignments& given, const flag_set& flags);

result<> check_required(const assignments& given, const flag_set& flags);

}  // namespace pinshard::detail
