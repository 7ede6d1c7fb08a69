// The report as text and as JSON.
#include "report.hpp"

#include "../common/report.hpp"
#include "verdict.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

namespace load {
namespace {

using json = nlohmann::ordered_json;
using cli::seconds_in;
using cli::with_commas;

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

double requests_per_second(const outcome& found) {
  return found.elapsed > 0ns ? static_cast<double>(found.requests) / seconds_in(found.elapsed) : 0;
}

std::string describe_target(const plan& wanted) {
  std::string text = wanted.target.to_string();
  if (wanted.unix_socket) {
    const std::string socket = wanted.unix_socket->to_string();
    if (text != socket) text += " through " + socket;
  }
  text +=
      wanted.rate ? fmt::format(", open loop at {:.10g} a second", *wanted.rate) : ", closed loop";
  if (wanted.http.pipeline > 1) text += fmt::format(", pipelined by {}", wanted.http.pipeline);
  if (!wanted.http.mix.empty())
    text += fmt::format(", a mix of {} requests", wanted.http.mix.size());
  return text;
}

std::string describe_connections(const outcome& found) {
  if (found.reconnections == 0) return with_commas(found.connections);
  return fmt::format("{}, and {} reconnection{}", with_commas(found.connections),
                     with_commas(found.reconnections), found.reconnections == 1 ? "" : "s");
}

std::string describe_requests(const plan& wanted, const outcome& found) {
  std::string text = with_commas(found.requests);
  if (const std::size_t size = wanted.payload_size().value_or(0); size != 0) {
    text += fmt::format(" of {} bytes", with_commas(size));
  }
  text += fmt::format(" in {:.2f} s", seconds_in(found.elapsed));
  if (found.unanswered != 0) text += fmt::format(", {} unanswered", with_commas(found.unanswered));
  if (found.resent != 0) text += fmt::format(", {} sent again", with_commas(found.resent));
  return text;
}

std::string describe_warm_up(const plan& wanted, const outcome& found) {
  return fmt::format("{}, whose {} repl{} left out", pinshard::format_duration(wanted.warm_up),
                     with_commas(found.warm_up_requests),
                     found.warm_up_requests == 1 ? "y is" : "ies are");
}

std::string describe_latency(const histogram& latency) {
  std::vector<std::string> latencies;
  latencies.reserve(percentiles.size());
  for (const auto& [name, fraction] : percentiles) {
    latencies.push_back(fmt::format("{} {}", name, cli::readable(latency.percentile(fraction))));
  }
  return fmt::to_string(fmt::join(latencies, ", "));
}

std::string describe_errors(const plan& wanted, const outcome& found) {
  const std::uint64_t errors = count_errors(wanted, found);
  if (errors != 0 || found.unanswered != 0 || found.requests == 0) return with_commas(errors);
  if (wanted.target.is_http()) return "none: every status was " + wanted.http.expected.to_string();
  return "none: every byte came back right";
}

json in_microseconds(const histogram& latency) {
  json figures;
  for (const auto& [name, fraction] : percentiles) {
    figures[name] = static_cast<double>(latency.percentile(fraction).count()) / 1e3;
  }
  return figures;
}

}  // namespace

std::string describe_statuses(const status_counts& statuses) {
  std::string text;
  for (const auto& [status, count] : statuses) {
    text += fmt::format("{}{} × {}", text.empty() ? "" : ", ", status, with_commas(count));
  }
  return text;
}

std::vector<std::pair<std::string, std::string>> summary(const plan& wanted, const outcome& found) {
  std::vector<std::pair<std::string, std::string>> rows{
      {"target", describe_target(wanted)},
      {"connections", describe_connections(found)},
  };
  if (wanted.warm_up > 0ns) rows.emplace_back("warm-up", describe_warm_up(wanted, found));
  rows.emplace_back("requests", describe_requests(wanted, found));
  rows.emplace_back(
      "per second",
      with_commas(static_cast<std::uint64_t>(std::round(requests_per_second(found)))));
  rows.emplace_back("latency", describe_latency(found.latency));
  if (found.latency_by_status.size() > 1) {
    for (const auto& [status, latency] : found.latency_by_status) {
      rows.emplace_back(fmt::format("  of {}", status), describe_latency(latency));
    }
  }
  if (!found.latency_by_status.empty())
    rows.emplace_back("statuses", describe_statuses(found.statuses()));
  rows.emplace_back("errors", describe_errors(wanted, found));
  return rows;
}

std::string as_text(const plan& wanted, const outcome& found) {
  std::string text;
  for (const auto& [label, value] : summary(wanted, found)) {
    text += cli::row(label, value);
  }
  return text;
}

std::string as_json(const plan& wanted, const outcome& found) {
  const auto size = wanted.payload_size();
  const pinshard::error first = first_error(wanted, found);
  json report{
      {"target", wanted.target.to_string()},
      {"connections", found.connections},
      {"connect_seconds", seconds_in(found.connecting)},
      {"size", size ? json(*size) : json()},
      {"rate", wanted.rate ? json(*wanted.rate) : json()},
      {"seconds", seconds_in(found.elapsed)},
      {"requests", found.requests},
      {"requests_per_second", requests_per_second(found)},
      {"unanswered", found.unanswered},
      {"errors", count_errors(wanted, found)},
      {"first_error", first ? json(first.message()) : json()},
      {"latency_us", in_microseconds(found.latency)},
      {"warm_up_seconds", seconds_in(wanted.warm_up)},
      {"warm_up_requests", found.warm_up_requests},
  };
  if (wanted.target.is_http()) {
    report["pipeline"] = wanted.http.pipeline;
    report["reconnections"] = found.reconnections;
    report["resent"] = found.resent;
    report["statuses"] = json::object();
    report["latency_us_by_status"] = json::object();
    for (const auto& [status, latency] : found.latency_by_status) {
      report["statuses"][std::to_string(status)] = latency.count();
      report["latency_us_by_status"][std::to_string(status)] = in_microseconds(latency);
    }
  }
  return report.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace load
