// The plan as text and as JSON.
#include "report.hpp"

#include "../common/report.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace plan {
namespace {

using json = nlohmann::ordered_json;
using cli::row;
using cli::seconds_in;
using cli::with_commas;
using namespace std::chrono_literals;

// Past about this share of the CPU time, the queue for a core grows steeply.
constexpr double crowded = 0.7;
constexpr std::uint64_t enough_requests = 100;

struct wording {
  const char* key;
  const char* name;
  const char* remedy;
};

/// In the order of `resource`.
constexpr auto wordings = std::to_array<wording>({
    {.key = "cores", .name = "cores", .remedy = "add cores, or compute less"},
    {.key = "pool", .name = "the pool", .remedy = "enlarge it, or wait less"},
    {.key = "open_files", .name = "open files", .remedy = "raise the limit with ulimit -n"},
    {.key = "memory", .name = "memory", .remedy = "add memory, or hold less for each request"},
});

const wording& words_for(resource source) {
  return wordings.at(static_cast<std::size_t>(source));
}

std::vector<std::string> spell(const std::vector<resource>& sources, const char* wording::* form) {
  std::vector<std::string> words(sources.size());
  std::ranges::transform(sources, words.begin(),
                         [form](resource each) { return words_for(each).*form; });
  return words;
}

std::vector<std::string> warnings_about(const report& whole) {
  std::vector<std::string> warnings;
  if (whole.measured && whole.measured->busy_share > crowded) {
    warnings.emplace_back(
        "The server was so busy that queueing counts as waiting: measure under less load.");
  }
  if (whole.measured && whole.measured->requests < enough_requests) {
    warnings.emplace_back(
        "So few requests give rough times: add load, or give a longer --duration.");
  }
  const std::optional<demand>& needed = whole.expected.at_rate;
  if (needed && needed->short_of.empty() && needed->utilisation > crowded) {
    warnings.emplace_back(
        "So near the ceiling, requests that come unevenly will queue for a core.");
  }
  return warnings;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

/// To at least three figures.
std::string rounded(double amount) {
  if (amount < 100) return fmt::format("{:.3g}", amount);
  // Through text, since a large pool of very short requests overflows any integer.
  std::string digits = fmt::format("{:.0f}", amount);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string describe_workload(const report& whole) {
  std::string text;
  if (whole.measured) {
    text += row("measured",
                fmt::format("{} in {} s, with the shards {:.0f}% busy",
                            counted(whole.measured->requests, "request"),
                            rounded(whole.measured->seconds), whole.measured->busy_share * 100));
  }
  const workload& given = whole.given;
  const std::string waiting = given.io > 0ns ? cli::readable(given.io) + " of" : "no";
  return text + row("workload",
                    fmt::format("{} of CPU and {} waiting a request, on {}",
                                cli::readable(given.cpu), waiting, counted(given.cores, "core")));
}

std::string describe_forecast(const forecast& expected) {
  const limit& first = expected.limits.front();
  const wording& words = words_for(first.source);
  const limit& knee = expected.of_cores;
  return row("bound by", fmt::format("{}: a request computes for {}% of its time",
                                     expected.bound_by_cpu ? "CPU" : "waiting",
                                     rounded(expected.cpu_fraction * 100))) +
         row("concurrency", counted(knee.concurrency, "request") + " in flight; more only queue") +
         row("ceiling", rounded(knee.requests_per_second) + " requests a second") +
         row("limited by", fmt::format("{}: {}", words.name, words.remedy));
}

std::string describe_supply(resource source, const workload& given) {
  if (source == resource::open_files) {
    return fmt::format("{}, at {} a request", with_commas(given.open_files.value_or(0)),
                       with_commas(given.request_files));
  }
  if (source == resource::memory) {
    const double mebibytes = std::ldexp(static_cast<double>(given.memory_bytes.value_or(0)), -20);
    return fmt::format("{} MiB, at {} a request", rounded(mebibytes),
                       pinshard::format_size(given.request_bytes));
  }
  return with_commas(source == resource::pool ? given.pool.value_or(0) : given.cores);
}

std::string describe_limits(const report& whole) {
  const auto line = [](std::string_view name, std::string_view in_flight, std::string_view rate,
                       std::string_view supply) {
    return row(name, fmt::format("{:>11} {:>14}   {}", in_flight, rate, supply));
  };
  std::string text = line("limit", "in flight", "a second", "from");
  for (const limit& each : whole.expected.limits) {
    text += line(words_for(each.source).name, with_commas(each.concurrency),
                 rounded(each.requests_per_second), describe_supply(each.source, whole.given));
  }
  return text;
}

std::string describe_demand(request_rate rate, const demand& needed) {
  const std::string verdict =
      needed.short_of.empty()
          ? "fits"
          : fmt::format("is too much for {}",
                        fmt::join(spell(needed.short_of, &wording::name), " and "));
  return row("rate", fmt::format("{} a second {}", rounded(rate.per_second()), verdict)) +
         row("it takes",
             fmt::format("{} in flight and {}: {}% of the CPU time",
                         counted(needed.concurrency, "request"), counted(needed.cores, "core"),
                         rounded(needed.utilisation * 100)));
}

}  // namespace

std::string as_text(const report& whole) {
  std::string text = describe_workload(whole) + describe_forecast(whole.expected);
  if (whole.given.rate && whole.expected.at_rate) {
    text += describe_demand(*whole.given.rate, *whole.expected.at_rate);
  }
  text += "\n" + describe_limits(whole);
  if (const auto warnings = warnings_about(whole); !warnings.empty()) {
    text += fmt::format("\n{}\n", fmt::join(warnings, "\n"));
  }
  return text;
}

std::string as_json(const report& whole) {
  const forecast& expected = whole.expected;
  json object{{"cores", whole.given.cores},
              {"cpu_seconds", seconds_in(whole.given.cpu)},
              {"io_seconds", seconds_in(whole.given.io)},
              {"concurrency", expected.of_cores.concurrency},
              {"requests_per_second", expected.of_cores.requests_per_second},
              {"cpu_fraction", expected.cpu_fraction},
              {"bound_by", expected.bound_by_cpu ? "cpu" : "waiting"},
              {"limited_by", words_for(expected.limits.front().source).key}};
  for (const limit& each : expected.limits) {
    object["limits"][words_for(each.source).key] = {
        {"concurrency", each.concurrency}, {"requests_per_second", each.requests_per_second}};
  }
  if (whole.given.rate && expected.at_rate) {
    object["rate"] = {{"requests_per_second", whole.given.rate->per_second()},
                      {"concurrency", expected.at_rate->concurrency},
                      {"cores", expected.at_rate->cores},
                      {"utilisation", expected.at_rate->utilisation},
                      {"fits", expected.at_rate->short_of.empty()},
                      {"short_of", spell(expected.at_rate->short_of, &wording::key)}};
  }
  if (whole.measured) {
    object["measured"] = {{"seconds", whole.measured->seconds},
                          {"requests", whole.measured->requests},
                          {"busy_share", whole.measured->busy_share}};
  }
  object["warnings"] = warnings_about(whole);
  return object.dump(2) + "\n";
}

}  // namespace plan
