// Takes text apart.
#include "syntax.hpp"

namespace pinshard::detail::http1 {
namespace {

std::optional<char> escape_at_start(std::string_view text) noexcept {
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  const auto high = hex_digit(text[1]);
  const auto low = hex_digit(text[2]);
  if (!high || !low) return std::nullopt;
  return static_cast<char>((*high << 4U) | *low);
}

std::string decode(std::string_view text, char for_plus) {
  std::string decoded;
  decoded.reserve(text.size());
  while (!text.empty()) {
    const bool plus = text.front() == '+';
    const char byte = take_decoded(text);
    decoded += plus ? for_plus : byte;
  }
  return decoded;
}

}  // namespace

std::optional<unsigned> hex_digit(char letter) noexcept {
  if (letter >= '0' && letter <= '9') return letter - '0';
  const char lower = to_lower(letter);
  if (lower >= 'a' && lower <= 'f') return 10 + (lower - 'a');
  return std::nullopt;
}

std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

http::field take_field(std::string_view& lines) noexcept {
  std::string_view line = take_until(lines, '\n');
  line.remove_suffix(1);  // the CR
  const std::string_view name = take_until(line, ':');
  return {.name = name, .value = trimmed(line)};
}

std::vector<http::field> split_fields(std::string_view lines) {
  std::vector<http::field> all;
  while (!lines.empty()) all.push_back(take_field(lines));
  return all;
}

std::optional<std::string_view> find_field(std::string_view lines, std::string_view name) noexcept {
  while (!lines.empty()) {
    // Most lines have no colon where this name would end, and need not be taken apart.
    if (lines.size() <= name.size() || lines[name.size()] != ':') {
      take_until(lines, '\n');
    } else if (const http::field next = take_field(lines); same_word(next.name, name)) {
      return next.value;
    }
  }
  return std::nullopt;
}

bool list_has(std::string_view list, std::string_view word) noexcept {
  while (!list.empty()) {
    if (same_word(trimmed(take_until(list, ',')), word)) return true;
  }
  return false;
}

bool is_token_list(std::string_view list) noexcept {
  while (!list.empty()) {
    if (!consists_of<chars::token>(trimmed(take_until(list, ',')))) return false;
  }
  return true;
}

bool escapes_are_whole(std::string_view text) noexcept {
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (!escape_at_start(text.substr(at))) return false;
  }
  return true;
}

char take_decoded(std::string_view& text) noexcept {
  const std::optional<char> escaped = escape_at_start(text);
  const char byte = escaped.value_or(text.front());
  text.remove_prefix(escaped ? 3 : 1);
  return byte;
}

std::string decode_path(std::string_view text) {
  return decode(text, '+');
}

std::string decode_form(std::string_view text) {
  return decode(text, ' ');
}

std::optional<std::string> find_in_query(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    if (!pair.empty() && decode_form(take_until(pair, '=')) == name) return decode_form(pair);
  }
  return std::nullopt;
}

}  // namespace pinshard::detail::http1
