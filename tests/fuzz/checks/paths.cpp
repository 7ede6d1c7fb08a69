// Checks what the server makes of a request's target: its parts, their escapes, and its route.
#include "../check.hpp"
#include "../input.hpp"
#include "http/head.hpp"
#include "http/pattern.hpp"
#include "http/syntax.hpp"

#include <pinshard/net/http/encoding.hpp>

#include <fmt/format.h>

#include <cctype>
#include <ranges>

namespace pinshard::fuzz {
namespace {

using namespace detail::http1;

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text)
    encoded += fmt::format("%{:02X}", static_cast<std::uint8_t>(letter));
  return encoded;
}

std::string plainly_decoded(std::string_view text) {
  const auto is_hex = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string decoded;
  while (!text.empty()) {
    if (text.front() == '%' && is_hex(1) && is_hex(2)) {
      decoded +=
          static_cast<char>(std::stoi(std::string(take_bytes(text, 3).substr(1)), nullptr, 16));
    } else {
      decoded += take_bytes(text, 1);
    }
  }
  return decoded;
}

void verify_query(std::string_view query) {
  const auto pairs = http::parse_form(query, SIZE_MAX).value();
  std::string written;
  for (const auto& [name, value] : pairs) {
    written += percent_encoded(name) + "=" + percent_encoded(value) + "&";
  }
  verify(http::parse_form(written, SIZE_MAX).value() == pairs,
         "a query's names and values can hold any bytes");
  if (pairs.empty()) return;
  const std::string& name = pairs.back().first;
  const auto first = std::ranges::find(pairs, name, [](const auto& each) { return each.first; });
  verify(find_in_query(query, name) == first->second, "a name in a query gives its first value");
}

/// A target, as in a request line.
void check_target(std::string_view input) {
  verify(decode_path(input) == plainly_decoded(input), "each escape is decoded, and only once");
  verify(decode_form(percent_encoded(input)) == input, "any bytes survive being escaped");

  request_head head;
  head.method = "OPTIONS";
  head.target = input;
  if (!interpret_target(head)) return;
  verify(head.path.starts_with('/') || input == "*", "a path begins with a slash");
  verify(head.path.find_first_of("?#") == std::string_view::npos, "a path ends at its query");
  verify(head.host.find_first_of("/?#@\\ ") == std::string_view::npos, "a host is only a host");
  verify(std::ranges::count(head.path, '%') * 2 + std::ssize(decode_path(head.path)) ==
             std::ssize(head.path),
         "every percent sign in a path begins an escape");
  verify(head.query.empty() || input.substr(input.find('?') + 1) == head.query,
         "the query is all that follows the first question mark");
  verify_query(head.query);
}

std::vector<std::string_view> segments_of(std::string_view path) {
  std::vector<std::string_view> segments;
  for (const auto each : std::views::split(path, '/')) segments.emplace_back(each);
  return segments;
}

using parameters = std::map<std::string_view, std::string_view>;

/// Nothing unless they match.
std::optional<parameters> plainly_match(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> wanted = segments_of(pattern);
  const std::vector<std::string_view> given = segments_of(path);
  parameters found;
  for (std::size_t at = 0; at != std::min(wanted.size(), given.size()); ++at) {
    const std::string_view step = wanted[at];
    if (step.ends_with("...}")) {
      found[step.substr(1, step.size() - 5)] = {given[at].begin(), path.end()};
      return found;
    }
    const bool is_parameter = step.starts_with('{');
    if (is_parameter ? given[at].empty() : plainly_decoded(given[at]) != step) return std::nullopt;
    if (is_parameter) found[step.substr(1, step.size() - 2)] = given[at];
  }
  return wanted.size() == given.size() ? std::optional(found) : std::nullopt;
}

/// Two lines with a pattern each, and then a path.
void check_routes(std::string_view input) {
  const exact_copy first(take_line(input));
  const exact_copy second(take_line(input));
  const std::string_view one = first.text();
  const std::string_view other = second.text();
  const std::string_view path = take_line(input);
  // The server refuses a broken escape before it looks for a route.
  if (flaw_in_pattern(one) != nullptr || !escapes_are_whole(path)) return;

  const std::optional<parameters> expected = plainly_match(one, path);
  verify(matches(one, path) == expected.has_value(), "a path matches segment by segment");
  if (expected) {
    for (const auto& [name, value] : *expected) {
      verify(find_parameter(one, path, name) == value, "a parameter is its part of the path");
    }
    verify(!find_parameter(one, path, "{}"), "no other name is a parameter");
  }

  if (flaw_in_pattern(other) != nullptr) return;
  const std::strong_ordering order = compare_patterns(one, other);
  verify(compare_patterns(other, one) == (0 <=> order), "patterns have one order");
  verify(std::is_neq(order) || matches(one, path) == matches(other, path),
         "equal patterns match the same paths");
}

const registration target("target", check_target);
const registration routes("routes", check_routes);

}  // namespace
}  // namespace pinshard::fuzz
