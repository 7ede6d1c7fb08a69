// Parses byte ranges, and fits them to a file.
#include "ranges.hpp"

#include "../syntax.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

namespace pinshard::detail::static_files {
namespace {

constexpr std::uint64_t beyond_any_file = std::numeric_limits<std::uint64_t>::max();

std::optional<std::uint64_t> parse_position(std::string_view digits) noexcept {
  std::uint64_t value = beyond_any_file;  // which a number that overflows leaves in place
  const char* end = std::from_chars(digits.begin(), digits.end(), value).ptr;
  if (digits.empty() || end != digits.end()) return std::nullopt;
  return value;
}

/// Nothing if it is malformed.
std::optional<selection> fit(std::string_view range, std::uint64_t size) noexcept {
  constexpr selection outside{.status = 416};
  if (!range.contains('-')) return std::nullopt;
  const std::string_view before = http1::take_until(range, '-');
  if (before.empty()) {
    const std::optional<std::uint64_t> suffix = parse_position(range);
    if (!suffix) return std::nullopt;
    if (*suffix == 0) return outside;
    const std::uint64_t length = std::min(*suffix, size);
    // Content-Range has no way to name all of an empty file.
    return selection{.status = size == 0 ? 200 : 206, .first = size - length, .length = length};
  }
  const std::optional<std::uint64_t> first = parse_position(before);
  const std::optional<std::uint64_t> last = range.empty() ? beyond_any_file : parse_position(range);
  if (!first || !last || *last < *first) return std::nullopt;
  if (*first >= size) return outside;
  return selection{
      .status = 206, .first = *first, .length = std::min(*last, size - 1) - *first + 1};
}

}  // namespace

selection select_range(std::string_view field, std::uint64_t size) noexcept {
  const selection whole{.length = size};
  if (!http1::same_word(http1::take_until(field, '='), "bytes")) return whole;
  std::optional<selection> chosen;
  while (!field.empty()) {
    const std::string_view range = http1::trimmed(http1::take_until(field, ','));
    if (range.empty()) continue;
    const std::optional<selection> next = fit(range, size);
    if (!next) return whole;
    if (!chosen || chosen->status == 416) {
      chosen = next;
    } else if (next->status != 416) {
      return whole;
    }
  }
  return chosen.value_or(whole);
}

}  // namespace pinshard::detail::static_files
