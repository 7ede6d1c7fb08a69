// Checks the parsers of single values: numbers, times, sizes, addresses and lists.
#include "../check.hpp"
#include "../input.hpp"
#include "native/dpdk/arguments.hpp"
#include "text.hpp"

#include <pinshard/net/native.hpp>
#include <pinshard/net/units.hpp>

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace pinshard::fuzz {
namespace {

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

/// Says whether `text` is such a value.
template <class Parser, class Formatter>
bool verify_round_trip(std::string_view text, Parser parse, Formatter format) {
  const auto value = parse(text);
  if (!value) {
    verify(value.error() == errc::invalid_argument && is_one_line(value.error().message()),
           "a refusal is one line that is safe to show");
    return false;
  }
  const auto again = parse(std::invoke(format, *value));
  verify(again && *again == *value, "a value reads back as it is written");
  return true;
}

void verify_numbers(std::string_view text) {
  const auto integer = [](std::string_view digits) { return parse_integer(digits, -5, INT64_MAX); };
  const auto number = [](std::string_view digits) { return parse_number(digits, -5, 1e19); };
  const auto format = [](auto value) { return fmt::to_string(value); };
  if (verify_round_trip(text, number, format)) {
    verify(*number(text) >= -5 && *number(text) <= 1e19, "a number is within its range");
  }
  if (!verify_round_trip(text, integer, format)) return;
  const std::int64_t count = *integer(text);
  verify(count >= -5 && count == std::stoll(std::string(text)), "an integer is what it spells");
  const auto size = parse_size(text);
  verify(!size || std::cmp_equal(*size, count), "a count of bytes is exact");
  const auto time = parse_duration(fmt::format("{}us", text));
  verify(!time || (*time / 1us == count && *time % 1us == 0ns), "a count of a unit is exact");
}

void verify_quantities(std::string_view text) {
  verify_round_trip(text, parse_size, format_size);
  if (!verify_round_trip(text, parse_duration, format_duration)) return;
  const duration span = *parse_duration(text);
  verify(span >= 0ns, "no time is negative");
  verify(static_cast<bool>(time_between(1ms, 1h)(text)) == (span >= 1ms && span <= 1h),
         "a time with limits is within them");
  if (!text.ends_with("min")) return;
  const double nanoseconds = std::strtod(std::string(text).c_str(), nullptr) * 60e9;
  verify(std::abs(static_cast<double>(span.count()) - nanoseconds) <= 0.5 + (nanoseconds * 1e-15),
         "a fraction of a unit is rounded to the nearest");
}

void verify_cpu_list(std::string_view text) {
  const auto format = [](const auto& cpus) { return fmt::to_string(fmt::join(cpus, ",")); };
  if (!verify_round_trip(text, parse_cpu_list, format)) return;
  const std::vector<unsigned> cpus = *parse_cpu_list(text);
  verify(!cpus.empty() && std::set(cpus.begin(), cpus.end()).size() == cpus.size(),
         "a list has some CPUs, and each of them once");
}

void verify_addresses(std::string_view text) {
  verify_round_trip(text, address::parse, &address::to_string);
  verify_round_trip(text, address::resolve_blocking, &address::to_string);
  if (const auto network = native_network::parse(text)) {
    verify(network->has_host(network->ip), "the native stack's address is a host of its subnet");
  }
}

void verify_dpdk_arguments(std::string_view text) {
  namespace dpdk = detail::native::dpdk;
  const auto words = dpdk::read_arguments(text);
  if (!words) return;
  verify(std::ranges::count(*words, "--help") + std::ranges::count(*words, "-h") == 0,
         "DPDK is not asked for its help, after which it would end the process");
  const dpdk::word_list all = dpdk::with_defaults(*words, 64);
  verify(std::ranges::equal(std::span(all).last(words->size()), *words),
         "the user's arguments for DPDK come last");
}

/// One value on each line, for every parser.
void check_values(std::string_view input) {
  verify(is_one_line(detail::escaped(input)), "escaped text is one line");
  while (!input.empty()) {
    const exact_copy line(take_line(input));
    verify_numbers(line.text());
    verify_quantities(line.text());
    verify_cpu_list(line.text());
    verify_addresses(line.text());
    verify_dpdk_arguments(line.text());
  }
}

const registration values("values", check_values);

}  // namespace
}  // namespace pinshard::fuzz
