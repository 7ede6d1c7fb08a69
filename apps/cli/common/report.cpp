// Spells figures, lines them up and prints them.
#include "report.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace cli {

std::string with_commas(std::uint64_t number) {
  return fmt::to_string(fmt::group_digits(number));
}

std::string readable(pinshard::duration latency) {
  const auto nanoseconds = static_cast<double>(latency.count());
  if (nanoseconds < 999'500) return fmt::format("{:.3g} µs", nanoseconds / 1e3);
  if (nanoseconds < 999'500'000) return fmt::format("{:.3g} ms", nanoseconds / 1e6);
  return fmt::format("{:.2f} s", nanoseconds / 1e9);
}

double seconds_in(pinshard::duration span) {
  return std::chrono::duration<double>(span).count();
}

std::string row(std::string_view label, std::string_view value) {
  return fmt::format("{:<13}{}\n", label, value);
}

bool print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

}  // namespace cli
