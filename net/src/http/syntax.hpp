// The small pieces of HTTP's grammar: tokens, fields, lists and percent-encoding.
#pragma once

#include <pinshard/net/http/request.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace pinshard::detail::http1 {

inline constexpr std::string_view crlf = "\r\n";

[[nodiscard]] constexpr char to_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

[[nodiscard]] constexpr bool same_word(std::string_view one, std::string_view other) noexcept {
  return std::ranges::equal(one, other, {}, to_lower, to_lower);
}

/// RFC 9110 section 5.6.2.
[[nodiscard]] bool is_token_char(char letter) noexcept;
[[nodiscard]] bool is_token(std::string_view text) noexcept;
/// Anything but a control character, though a tab is allowed: section 5.5.
[[nodiscard]] constexpr bool is_value_char(char letter) noexcept {
  return letter == '\t' || (static_cast<unsigned char>(letter) >= 0x20 && letter != 0x7f);
}
[[nodiscard]] std::optional<unsigned> hex_digit(char letter) noexcept;

template <class... Parts>
buffer joined(Parts... parts) {
  buffer whole = buffer::uninitialized((std::string_view(parts).size() + ...));
  auto* at = reinterpret_cast<char*>(whole.bytes().data());
  ((at = std::ranges::copy(std::string_view(parts), at).out), ...);
  return whole;
}

/// Removes what comes before the first `separator`, and that too, and gives the former.
std::string_view take_until(std::string_view& text, char separator) noexcept;

/// `lines` are fields that are known to be well formed, each with its line ending.
http::field take_field(std::string_view& lines) noexcept;
[[nodiscard]] std::optional<std::string_view> find_field(std::string_view lines,
                                                         std::string_view name) noexcept;

/// Whether a list with commas has `word`, in any case.
[[nodiscard]] bool list_has(std::string_view list, std::string_view word) noexcept;

/// Whether two hex digits follow each '%'.
[[nodiscard]] bool escapes_are_whole(std::string_view text) noexcept;
/// Removes one character, or one escape, and gives the byte that it stands for. A '%' that begins
/// no escape stands for itself. `text` must not be empty.
char take_decoded(std::string_view& text) noexcept;
[[nodiscard]] std::string decode_path(std::string_view text);
/// As decode_path(), and '+' is a space.
[[nodiscard]] std::string decode_form(std::string_view text);

}  // namespace pinshard::detail::http1
