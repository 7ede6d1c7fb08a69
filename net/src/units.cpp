// Parsers for numbers with and without units.
#include <pinshard/net/units.hpp>

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <optional>
#include <ranges>
#include <span>

namespace pinshard {
namespace {

struct unit {
  std::string_view name;
  std::int64_t worth;
};

// The largest first, and of two spellings the usual one.
constexpr auto time_units = std::to_array<unit>({{.name = "h", .worth = 3'600'000'000'000},
                                                 {.name = "min", .worth = 60'000'000'000},
                                                 {.name = "m", .worth = 60'000'000'000},
                                                 {.name = "s", .worth = 1'000'000'000},
                                                 {.name = "ms", .worth = 1'000'000},
                                                 {.name = "us", .worth = 1'000},
                                                 {.name = "µs", .worth = 1'000},
                                                 {.name = "ns", .worth = 1}});

constexpr auto size_units = std::to_array<unit>({{.name = "GiB", .worth = 1'073'741'824},
                                                 {.name = "MiB", .worth = 1'048'576},
                                                 {.name = "KiB", .worth = 1'024},
                                                 {.name = "B", .worth = 1},
                                                 {.name = "", .worth = 1}});

constexpr std::int64_t largest_quantity = 4'000'000'000'000'000'000;
constexpr std::int64_t highest_cpu = 8191;  // the most that Linux can be built for

error expected(std::string_view text, std::string_view what) {
  return {errc::invalid_argument, fmt::format("{} is not {}", detail::in_quotes(text), what)};
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const char* end = std::to_address(text.end());
  const auto read = std::from_chars(std::to_address(text.begin()), end, value);
  if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return value;
}

template <class Count>
std::string format_quantity(Count amount, std::span<const unit> units) {
  if (amount == 0) return "0";
  const unit& largest = *std::ranges::find_if(
      units, [&](const unit& each) { return amount % static_cast<Count>(each.worth) == 0; });
  return fmt::format("{}{}", amount / static_cast<Count>(largest.worth), largest.name);
}

/// What the digits after a point make of `worth`, to the nearest.
std::int64_t fraction_of(std::int64_t worth, std::string_view digits) {
  std::int64_t halves = 0;
  for (const char digit : digits | std::views::reverse) {
    halves = (halves + (2 * worth * (digit - '0'))) / 10;
  }
  return (halves + 1) / 2;
}

/// In whole numbers, since a double has too few digits for the nanoseconds of a year.
std::optional<std::int64_t> read_quantity(std::string_view text, std::span<const unit> units) {
  const std::string_view amount = text.substr(0, text.find_first_not_of("0123456789."));
  std::string_view name = text.substr(amount.size());
  if (name.starts_with(' ')) name.remove_prefix(1);
  const std::string_view before_point = amount.substr(0, amount.find('.'));
  const std::string_view after_point =
      amount.substr(std::min(before_point.size() + 1, amount.size()));
  if ((before_point.empty() && after_point.empty()) || after_point.contains('.')) {
    return std::nullopt;
  }
  const auto whole = whole_text_as<std::int64_t>(before_point.empty() ? "0" : before_point);
  const bool has_fraction = after_point.find_first_not_of('0') != std::string_view::npos;
  if (whole == 0 && !has_fraction && name.empty()) return 0;

  const auto found = std::ranges::find(units, name, &unit::name);
  if (!whole || found == units.end() || *whole > largest_quantity / found->worth) {
    return std::nullopt;
  }
  const std::int64_t total = (*whole * found->worth) + fraction_of(found->worth, after_point);
  const bool splits_the_smallest_unit = found->worth == 1 && has_fraction;
  if (total > largest_quantity || splits_the_smallest_unit) return std::nullopt;
  return total;
}

/// "3", "0-3" or "0-6:2".
bool add_cpu_range(std::string_view range, std::vector<unsigned>& cpus,
                   std::bitset<highest_cpu + 1>& listed) {
  const std::size_t colon = range.find(':');
  const std::string_view ends = range.substr(0, colon);
  const std::size_t dash = ends.find('-');
  const auto first = parse_integer(ends.substr(0, dash), 0, highest_cpu);
  const auto last =
      dash == ends.npos ? first : parse_integer(ends.substr(dash + 1), 0, highest_cpu);
  const auto stride =
      parse_integer(colon == range.npos ? "1" : range.substr(colon + 1), 1, highest_cpu);
  if (!first || !last || !stride || *first > *last) return false;
  for (std::int64_t cpu = *first; cpu <= *last; cpu += *stride) {
    const auto number = static_cast<unsigned>(cpu);
    if (!listed[number]) cpus.push_back(number);
    listed[number] = true;
  }
  return true;
}

}  // namespace

result<std::int64_t> parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto value = whole_text_as<std::int64_t>(text);
  if (value && *value >= least && *value <= most) return *value;
  return expected(text, fmt::format("a whole number from {} to {}", least, most));
}

result<double> parse_number(std::string_view text, double least, double most) {
  const auto value = whole_text_as<double>(text);
  if (value && *value >= least && *value <= most) return *value;
  return expected(text, fmt::format("a number from {} to {}", least, most));
}

result<duration> parse_duration(std::string_view text) {
  if (const auto nanoseconds = read_quantity(text, time_units)) return duration(*nanoseconds);
  if (text.starts_with('-')) return expected(text, "a time: it cannot be negative");
  return expected(text, "a time: write it with a unit, as in 50us, 250ms, 30s, 5min or 1h");
}

std::string format_duration(duration span) {
  return format_quantity(span.count(), time_units);
}

result<duration> time_between::operator()(std::string_view text) const {
  auto span = parse_duration(text);
  if (!span || (*span >= least_ && *span <= most_)) return span;
  return expected(
      text, fmt::format("a time from {} to {}", format_duration(least_), format_duration(most_)));
}

result<std::uint64_t> parse_size(std::string_view text) {
  if (const auto bytes = read_quantity(text, size_units)) return static_cast<std::uint64_t>(*bytes);
  if (text.starts_with('-')) return expected(text, "a size: it cannot be negative");
  return expected(text, "a size: write it as in 512, 64KiB, 16MiB or 1GiB");
}

std::string format_size(std::uint64_t bytes) {
  return format_quantity(bytes, size_units);
}

result<std::vector<unsigned>> parse_cpu_list(std::string_view text) {
  std::vector<unsigned> cpus;
  std::bitset<highest_cpu + 1> listed;
  bool valid = !text.empty();
  for (const auto range : std::views::split(text, ',')) {
    valid = valid && add_cpu_range(std::string_view(range.begin(), range.end()), cpus, listed);
  }
  if (!valid) return expected(text, "a list of CPUs: write it as in 0-3,8");
  return cpus;
}

}  // namespace pinshard
