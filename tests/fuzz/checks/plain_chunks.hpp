// The grammar of a chunked body (RFC 9112, section 7.1), a line at a time and with no care for
// speed.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace pinshard::fuzz::plain {

/// Nothing if it has no end, or holds a control character other than a tab.
inline std::optional<std::string_view> take_crlf_line(std::string_view& text) {
  const std::size_t end = text.find("\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + 2);
  const auto is_control = [](unsigned char each) {
    return each != '\t' && std::iscntrl(each) != 0;
  };
  return std::ranges::none_of(line, is_control) ? std::optional(line) : std::nullopt;
}

/// What follows a semicolon is ignored, as the server ignores it.
inline std::optional<std::size_t> take_chunk_size(std::string_view& text) {
  const std::string_view line = take_crlf_line(text).value_or("");
  std::size_t size = 0;
  const auto [end, failure] = std::from_chars(line.begin(), line.end(), size, 16);
  const std::string_view rest(end, line.end());
  const std::size_t mark = rest.find_first_not_of(" \t");
  const bool ends_well = rest.empty() || (mark != std::string_view::npos && rest[mark] == ';');
  return failure == std::errc{} && ends_well ? std::optional(size) : std::nullopt;
}

inline bool is_field(std::string_view line) {
  const auto in_a_token = [](unsigned char each) {
    return std::isalnum(each) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").contains(static_cast<char>(each));
  };
  const std::size_t colon = line.find(':');
  return colon != 0 && colon != std::string_view::npos &&
         std::ranges::all_of(line.substr(0, colon), in_a_token);
}

/// The body at the front of `text`, if that is whole and well formed.
inline std::optional<std::string> take_chunked_body(std::string_view& text) {
  std::string body;
  for (std::optional<std::size_t> size; (size = take_chunk_size(text)) != 0U;) {
    if (!size || *size > text.size() || !text.substr(*size).starts_with("\r\n"))
      return std::nullopt;
    body += text.substr(0, *size);
    text.remove_prefix(*size + 2);
  }
  for (std::optional<std::string_view> line; (line = take_crlf_line(text)) != "";) {
    if (!line || !is_field(*line)) return std::nullopt;
  }
  return body;
}

}  // namespace pinshard::fuzz::plain
