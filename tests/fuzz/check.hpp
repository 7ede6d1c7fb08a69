// A check takes any bytes, gives them to a parser, and throws if a property of that does not hold.
#pragma once

#include <map>
#include <source_location>
#include <string_view>

namespace pinshard::fuzz {

using check = void (*)(std::string_view input);

/// As a global, it offers a check to whichever program it is linked into.
struct registration {
  registration(std::string_view name, check run) noexcept;
};

[[nodiscard]] const std::map<std::string_view, check>& all_checks();

/// The first line names the check, which gets the rest. False if there is no such check.
bool run_check(std::string_view input);

/// Throws std::logic_error, with `property` and its place, unless it `holds`.
void verify(bool holds, std::string_view property,
            std::source_location place = std::source_location::current());

}  // namespace pinshard::fuzz
