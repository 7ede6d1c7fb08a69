// Makes text from outside safe to show on one line.
#pragma once

#include <string>
#include <string_view>

namespace pinshard::detail {

/// Control characters become escapes, so that the text can neither forge a line nor drive a
/// terminal.
[[nodiscard]] std::string escaped(std::string_view text);

/// Escaped, cut short if it is long, and in single quotes.
[[nodiscard]] std::string in_quotes(std::string_view text);

}  // namespace pinshard::detail
