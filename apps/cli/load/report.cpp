// The report as text and as JSON.
#include "report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

namespace load {
namespace {

struct named_percentile {
  const char* name;
  double fraction;
};

constexpr auto percentiles = std::to_array<named_percentile>({{.name = "p50", .fraction = 0.5},
                                                              {.name = "p90", .fraction = 0.9},
                                                              {.name = "p95", .fraction = 0.95},
                                                              {.name = "p99", .fraction = 0.99},
                                                              {.name = "p999", .fraction = 0.999},
                                                              {.name = "max", .fraction = 1}});

double seconds_in(pinshard::duration span) {
  return std::chrono::duration<double>(span).count();
}

double requests_per_second(const outcome& found) {
  return found.elapsed > 0ns ? static_cast<double>(found.requests) / seconds_in(found.elapsed) : 0;
}

}  // namespace

std::string with_commas(std::uint64_t number) {
  return fmt::to_string(fmt::group_digits(number));
}

std::string readable(pinshard::duration latency) {
  const auto nanoseconds = static_cast<double>(latency.count());
  if (nanoseconds < 999'500) return fmt::format("{:.3g} µs", nanoseconds / 1e3);
  if (nanoseconds < 999'500'000) return fmt::format("{:.3g} ms", nanoseconds / 1e6);
  return fmt::format("{:.2f} s", nanoseconds / 1e9);
}

std::vector<std::pair<std::string, std::string>> summary(const plan& wanted, const outcome& found) {
  std::vector<std::string> latencies;
  latencies.reserve(percentiles.size());
  for (const auto& [name, fraction] : percentiles) {
    latencies.push_back(fmt::format("{} {}", name, readable(found.latency.percentile(fraction))));
  }
  const std::string pace =
      wanted.rate ? fmt::format("open loop at {:.10g} a second", *wanted.rate) : "closed loop";
  const std::string unanswered =
      found.unanswered != 0 ? fmt::format(", {} unanswered", with_commas(found.unanswered)) : "";
  const bool flawless = found.errors == 0 && found.unanswered == 0 && found.requests != 0;
  return {
      {"target", fmt::format("tcp://{}, {}", wanted.target.to_string(), pace)},
      {"connections", with_commas(found.connections)},
      {"requests", fmt::format("{} of {} bytes in {:.2f} s{}", with_commas(found.requests),
                               with_commas(wanted.size), seconds_in(found.elapsed), unanswered)},
      {"per second",
       with_commas(static_cast<std::uint64_t>(std::round(requests_per_second(found))))},
      {"latency", fmt::to_string(fmt::join(latencies, ", "))},
      {"errors", flawless ? "none: every byte came back right" : with_commas(found.errors)},
  };
}

std::string as_text(const plan& wanted, const outcome& found) {
  std::string text;
  for (const auto& [label, value] : summary(wanted, found)) {
    text += fmt::format("{:<13}{}\n", label, value);
  }
  return text;
}

std::string as_json(const plan& wanted, const outcome& found) {
  using json = nlohmann::ordered_json;
  json latency;
  for (const auto& [name, fraction] : percentiles) {
    latency[name] = static_cast<double>(found.latency.percentile(fraction).count()) / 1e3;
  }
  const json report{
      {"target", "tcp://" + wanted.target.to_string()},
      {"connections", found.connections},
      {"size", wanted.size},
      {"rate", wanted.rate ? json(*wanted.rate) : json()},
      {"seconds", seconds_in(found.elapsed)},
      {"requests", found.requests},
      {"requests_per_second", requests_per_second(found)},
      {"unanswered", found.unanswered},
      {"errors", found.errors},
      {"first_error", found.first_error ? json(found.first_error.message()) : json()},
      {"latency_us", latency},
  };
  return report.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace load
