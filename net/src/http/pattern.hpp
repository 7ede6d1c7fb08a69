// The patterns of routes, such as "/items/{id}".
#pragma once

#include <compare>
#include <optional>
#include <string_view>

namespace pinshard::detail::http1 {

/// What is wrong with `pattern`, or null. The others need one with which nothing is.
[[nodiscard]] const char* flaw_in_pattern(std::string_view pattern);

/// Segments are compared once they are decoded, so "%2F" divides nothing.
[[nodiscard]] bool matches(std::string_view pattern, std::string_view path) noexcept;

/// What `{name}` stands for in a `path` that matches, not yet decoded.
[[nodiscard]] std::optional<std::string_view> find_parameter(std::string_view pattern,
                                                             std::string_view path,
                                                             std::string_view name) noexcept;

/// Of two that match one path, the lesser is the more specific. Equal ones match the same paths.
[[nodiscard]] std::strong_ordering compare_patterns(std::string_view one,
                                                    std::string_view other) noexcept;

}  // namespace pinshard::detail::http1
