// Says what was done, and what came of it.
#include "summary.hpp"

#include "../common/report.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tune {
namespace {

using namespace pinshard;

std::string on_cpus(const std::string& what, const cpu_list& cpus) {
  return fmt::format("{}, on CPU{} {}", what, cpus.size() == 1 ? "" : "s", spell(cpus));
}

std::string describe_load(const request& wanted) {
  words load{fmt::format("{}://SERVER{}", wanted.scheme, wanted.path)};
  load.insert(load.end(), wanted.load_flags.begin(), wanted.load_flags.end());
  return on_cpus(spell(load), wanted.cpus.load);
}

std::string describe_goal(const goal& aim) {
  if (!aim.p99_limit) return "throughput";
  return "throughput, with a p99 of at most " + format_duration(*aim.p99_limit);
}

std::string describe_runs(const request& wanted, const findings& found) {
  words names;
  for (const setting& each : found.space) names.push_back(each.name);
  return fmt::format("{} of {} in {} s, over {}", found.runs.size(),
                     format_duration(wanted.run_time()), found.elapsed / 1s,
                     fmt::join(names, ", "));
}

std::string describe_change(const estimate& ratio, std::size_t pairs) {
  const auto percent = [](double factor) { return (factor - 1) * 100; };
  return fmt::format("{:+.1f}% (95% confidence: {:+.1f}% to {:+.1f}%, from {} pairs)",
                     percent(ratio.median), percent(ratio.low), percent(ratio.high), pairs);
}

std::string describe_verdict(const findings& found) {
  const std::string best = spell(found.searched.best);
  switch (found.confirmed.outcome) {
    case verdict::faster:
      return best + " beats the defaults in throughput";
    case verdict::lower_p99:
      return best + " beats the defaults in p99";
    case verdict::misses_limit:
      return best + " missed the limit in fresh runs, so the defaults stay";
    case verdict::too_few_pairs:
      return "the budget ended before " + best + " was confirmed, so the defaults stay";
    case verdict::broke:
      return best + " failed in a fresh run, so the defaults stay";
    case verdict::within_noise:
      break;
  }
  return "nothing beats the defaults by more than the noise, so they stay";
}

}  // namespace

std::string describe_rate(double requests_per_second) {
  return cli::with_commas(static_cast<std::uint64_t>(std::round(requests_per_second)));
}

std::string describe(const measurement& run) {
  return fmt::format("{} a second, p99 {}", describe_rate(run.requests_per_second),
                     cli::readable(run.p99));
}

std::vector<std::pair<std::string, std::string>> summary(const request& wanted,
                                                         const findings& found) {
  std::vector<std::pair<std::string, std::string>> rows{
      {"server", on_cpus(spell(wanted.server), wanted.cpus.server)},
      {"load", describe_load(wanted)},
      {"goal", describe_goal(wanted.aim)},
      {"runs", describe_runs(wanted, found)}};
  if (const words& untried = found.searched.untried; !untried.empty()) {
    rows.emplace_back("no time for", fmt::to_string(fmt::join(untried, ", ")));
  }
  for (const std::string& failure : found.failures)
    rows.emplace_back("ruled out", printable(failure));
  rows.emplace_back("defaults", describe(found.defaults));
  if (const std::optional<evidence>& shown = found.confirmed.shown) {
    const std::size_t pairs = found.confirmed.pairs.size();
    rows.emplace_back("best found", fmt::format("{}, with {}", describe(shown->challenger),
                                                spell(found.searched.best)));
    rows.emplace_back("throughput", describe_change(shown->throughput_ratio, pairs));
    rows.emplace_back("p99", describe_change(shown->p99_ratio, pairs));
  }
  rows.emplace_back("verdict", describe_verdict(found));
  if (!wanted.aim.admits(found.expected())) rows.emplace_back("limit", "not met");
  // A run counts whole replies, so its rate can be off by one for each connection.
  if (found.defaults.p99 > wanted.run_time() / 5) {
    rows.emplace_back(
        "caution",
        "runs were short for such slow requests, so the rates are rough: raise --duration");
  }
  return rows;
}

std::string as_text(const request& wanted, const findings& found, std::string_view margin) {
  std::string text;
  for (const auto& [label, value] : summary(wanted, found)) {
    text += std::string(margin) + cli::row(label, value);
  }
  return text;
}

}  // namespace tune
