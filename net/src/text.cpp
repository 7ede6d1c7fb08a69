// Escapes and quotes text.
#include "text.hpp"

#include <fmt/format.h>

namespace pinshard::detail {

std::string escaped(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
    if (byte == '\n') {
      safe += "\\n";
    } else if (byte == '\r') {
      safe += "\\r";
    } else if (byte < 0x20 || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // a C1 control, in UTF-8
      safe += fmt::format("\\u{:04x}", next);
      ++at;
    } else {
      safe += text[at];
    }
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("'{}{}'", escaped(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace pinshard::detail
