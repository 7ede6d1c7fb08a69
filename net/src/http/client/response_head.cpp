// Parses a response's head by the grammar of RFC 9112 sections 4 to 6.
//
// Whatever two parties could frame differently is refused, so no response can hide in another.
#include "response_head.hpp"

#include "../syntax.hpp"

#include <fmt/format.h>

#include <charconv>

namespace pinshard::detail::http1 {
namespace {

constexpr std::string_view version_prefix = "HTTP/1.";

error malformed(std::string_view flaw) {
  return {errc::protocol_error, fmt::format("the response {}", flaw)};
}

/// Each line is known to end in CR LF.
std::string_view take_line(std::string_view& lines) noexcept {
  std::string_view line = take_until(lines, '\n');
  line.remove_suffix(1);
  return line;
}

/// Such as "1 200 OK". Some servers leave out the space before an empty reason.
bool note_status(std::string_view rest, response_head& into) noexcept {
  if (!consists_of<chars::value>(rest)) return false;
  const std::string_view minor = take_until(rest, ' ');
  const std::string_view code = take_until(rest, ' ');
  if (minor.size() != 1 || !is_one_of(chars::digit, minor[0]) || code.size() != 3) return false;
  const auto number = std::from_chars(code.begin(), code.end(), into.status);
  into.http_1_0 = minor == "0";
  into.reason = rest;
  return number.ptr == code.end() && into.status >= 100 && into.status <= 599;
}

/// It may be repeated, also in a list, if it is the same each time.
bool note_length(std::string_view list, response_head& into) noexcept {
  if (list.ends_with(',')) return false;
  do {
    const std::string_view digits = trimmed(take_until(list, ','));
    std::uint64_t length = 0;
    const auto number = std::from_chars(digits.begin(), digits.end(), length);
    if (number.ec != std::errc{} || number.ptr != digits.end()) return false;
    if (into.length.value_or(length) != length) return false;
    into.length = length;
  } while (!list.empty());
  return true;
}

result<> note_fields(std::string_view lines, response_head& into) {
  bool closes = false;
  bool stays = !into.http_1_0;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (is_one_of(chars::blank, line.front())) return malformed("has a folded header field");
    const bool sound = line.contains(':') && consists_of<chars::value>(line);
    const std::string_view name = take_until(line, ':');
    if (!sound || !is_token(name)) return malformed("has a malformed header field");

    const std::string_view value = trimmed(line);
    if (is_named(name, "content-length")) {
      if (!note_length(value, into)) return malformed("has a malformed or ambiguous length");
    } else if (is_named(name, "transfer-encoding")) {
      if (std::exchange(into.chunked, true) || !same_word(value, "chunked")) {
        return malformed("has a transfer coding other than chunked");
      }
    } else if (is_named(name, "connection")) {
      if (!is_token_list(value)) return malformed("has a malformed Connection field");
      closes = closes || list_has(value, "close");
      stays = stays || list_has(value, "keep-alive");
    }
  }
  into.keep_alive = stays && !closes;
  return {};
}

}  // namespace

result<std::size_t> response_parser::parse(std::string_view input, response_head& into) {
  result<std::size_t> size = find_end(input);
  if (!size || *size == 0) return size;
  scanned_ = 0;
  into = {};
  std::string_view lines = input.substr(0, *size - crlf.size());
  if (!note_status(take_line(lines).substr(version_prefix.size()), into)) {
    return malformed("has a malformed status line");
  }
  into.fields = lines;
  if (result<> noted = note_fields(lines, into); !noted) return std::move(noted).error();
  if (into.chunked && into.length) return malformed("has Content-Length and Transfer-Encoding");
  if (into.chunked && into.http_1_0) return malformed("has Transfer-Encoding in HTTP/1.0");
  return size;
}

result<std::size_t> response_parser::find_end(std::string_view input) {
  // Refused at once, since a server of another protocol may never send an empty line.
  if (!version_prefix.starts_with(input.substr(0, version_prefix.size()))) {
    return malformed("is not HTTP/1.1");
  }
  const std::string_view allowed = input.substr(0, limit_);
  for (auto feed = allowed.find('\n', scanned_); feed != std::string_view::npos;
       feed = allowed.find('\n', feed + 1)) {
    if (allowed[feed - 1] != '\r') return malformed("has a line that does not end in CR LF");
    if (allowed[feed - 2] == '\n') return feed + 1;
  }
  scanned_ = allowed.size();
  if (scanned_ < limit_) return std::size_t{0};
  return error(errc::limit_exceeded,
               fmt::format("the response has a head of more than {} bytes", limit_));
}

}  // namespace pinshard::detail::http1
