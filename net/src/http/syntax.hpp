// The small pieces of HTTP's grammar: tokens, fields, lists and percent-encoding.
#pragma once

#include "characters.hpp"

#include <pinshard/net/http/request.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinshard::detail::http1 {

inline constexpr std::string_view crlf = "\r\n";

[[nodiscard]] constexpr char to_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

[[nodiscard]] constexpr bool same_word(std::string_view one, std::string_view other) noexcept {
  return std::ranges::equal(one, other, {}, to_lower, to_lower);
}

/// As same_word(), in a few instructions. `known` is four or more small letters and hyphens, and
/// `text` must hold no control character but a tab, since setting a bit would make CR a hyphen.
[[nodiscard, gnu::always_inline]] inline bool is_named(std::string_view text,
                                                       std::string_view known) noexcept {
  if (text.size() != known.size()) return false;
  const auto differs_at = [&](std::size_t at) {
    std::uint32_t ours = 0;
    std::uint32_t theirs = 0;
    std::memcpy(&ours, known.data() + at, sizeof ours);
    std::memcpy(&theirs, text.data() + at, sizeof theirs);
    return (theirs | 0x20202020U) != ours;
  };
  for (std::size_t at = 0; at + 4 < known.size(); at += 4) {
    if (differs_at(at)) return false;
  }
  return !differs_at(known.size() - 4);
}

[[nodiscard]] constexpr bool is_token_char(char letter) noexcept {
  return is_one_of(chars::token, letter);
}
[[nodiscard]] inline bool is_token(std::string_view text) noexcept {
  return !text.empty() && consists_of<chars::token>(text);
}
[[nodiscard]] constexpr bool is_value_char(char letter) noexcept {
  return is_one_of(chars::value, letter);
}
[[nodiscard]] std::optional<unsigned> hex_digit(char letter) noexcept;

/// Without the spaces and tabs at either end.
[[nodiscard]] inline std::string_view trimmed(std::string_view text) noexcept {
  const char* end = text.end();
  const char* const begin = skip_few(chars::blank, text.begin(), end);
  while (end != begin && is_one_of(chars::blank, end[-1])) --end;
  return {begin, end};
}

/// Removes what comes before the first `separator`, and that too, and gives the former.
std::string_view take_until(std::string_view& text, char separator) noexcept;

/// `lines` are fields that are known to be well formed, each with its line ending.
http::field take_field(std::string_view& lines) noexcept;
[[nodiscard]] std::vector<http::field> split_fields(std::string_view lines);
[[nodiscard]] std::optional<std::string_view> find_field(std::string_view lines,
                                                         std::string_view name) noexcept;

/// Whether a list with commas has `word`, in any case.
[[nodiscard]] bool list_has(std::string_view list, std::string_view word) noexcept;
/// Whether it has only tokens between its commas, or nothing: RFC 9110 section 5.6.1.
[[nodiscard]] bool is_token_list(std::string_view list) noexcept;

/// Whether two hex digits follow each '%'.
[[nodiscard]] bool escapes_are_whole(std::string_view text) noexcept;
/// Removes one character, or one escape, and gives the byte that it stands for. A '%' that begins
/// no escape stands for itself. `text` must not be empty.
char take_decoded(std::string_view& text) noexcept;
[[nodiscard]] std::string decode_path(std::string_view text);
/// As decode_path(), and '+' is a space.
[[nodiscard]] std::string decode_form(std::string_view text);

/// The first value for `name`. Names and values are decoded as a form's are.
[[nodiscard]] std::optional<std::string> find_in_query(std::string_view query,
                                                       std::string_view name);

}  // namespace pinshard::detail::http1
