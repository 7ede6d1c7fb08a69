// The findings as a web page with plots.
#include "reports.hpp"

#include "../common/report.hpp"
#include "../html/page.hpp"
#include "../html/plot.hpp"
#include "summary.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tune {
namespace {

struct series {
  std::string name;
  std::vector<measurement> runs{};
};

/// Numbers for the horizontal axis, at as many as six of the points and evenly apart.
std::vector<std::string> numbered(std::string_view noun, std::size_t points) {
  std::size_t gaps = 5;
  while ((points - 1) % gaps != 0) --gaps;
  std::vector<std::string> labels;
  for (std::size_t i = 0; i <= gaps; ++i) {
    labels.push_back(fmt::format("{} {}", noun, 1 + (i * (points - 1) / gaps)));
  }
  return labels;
}

/// One plot of throughput and one of p99, for series of the same length.
std::string plot_runs(std::string_view subject, std::string_view noun,
                      const std::vector<series>& all, const goal& aim) {
  const std::size_t points = all.front().runs.size();
  if (points == 0) return {};
  html::line_plot rates{.title = fmt::format("{}: replies a second", subject),
                        .labels = numbered(noun, points),
                        .spell_value = describe_rate};
  html::line_plot tails{.title = fmt::format("{}: p99", subject), .labels = rates.labels};
  tails.spell_value = [](double value) {
    return cli::readable(pinshard::duration(std::llround(value)));
  };
  for (const auto& [name, runs] : all) {
    rates.curves.push_back({.name = name});
    tails.curves.push_back({.name = name});
    for (const measurement& run : runs) {
      rates.curves.back().values.push_back(run.requests_per_second);
      tails.curves.back().values.push_back(static_cast<double>(run.p99.count()));
    }
  }
  if (aim.p99_limit) {
    const auto limit = static_cast<double>(aim.p99_limit->count());
    tails.curves.push_back({.name = "the limit", .values = std::vector(points, limit)});
  }
  return as_svg(rates) + as_svg(tails);
}

std::string plot_confirmation(const findings& found, const goal& aim) {
  series best{.name = "best found"};
  series defaults{.name = "defaults"};
  for (const run_pair& each : found.confirmed.pairs) {
    best.runs.push_back(each.challenger);
    defaults.runs.push_back(each.holder);
  }
  return plot_runs("Confirmation", "pair", {best, defaults}, aim);
}

std::string plot_every_run(const findings& found, const goal& aim) {
  series all{.name = ""};
  for (const recorded_run& each : found.runs) all.runs.push_back(each.figures);
  return plot_runs("Every run", "run", {all}, aim);
}

std::string plot_values(const findings& found, std::string_view figure,
                        double (run_pair::*ratio)() const noexcept) {
  html::bar_plot drawn{.title = fmt::format("Each value against the best at the time: {}", figure)};
  drawn.spell_value = [](double percent) { return fmt::format("{:+.1f}%", percent); };
  for (const setting& varied : found.space) {
    for (const std::string& value : varied.values) {
      std::vector<double> ratios;
      for (const comparison& each : found.searched.comparisons) {
        if (each.name == varied.name && each.value == value) ratios.push_back((each.runs.*ratio)());
      }
      if (ratios.empty()) continue;
      drawn.bars.push_back({.name = fmt::format("{} {} ({}×)", varied.name, value, ratios.size()),
                            .value = (median_of(ratios) - 1) * 100});
    }
  }
  return as_svg(drawn);
}

}  // namespace

std::string as_html(const request& wanted, const findings& found) {
  std::string body = "<table>\n";
  for (const auto& [label, value] : summary(wanted, found)) {
    body += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", label, html::escape_html(value));
  }
  body += "</table>\n";
  if (const std::string lines = as_toml_lines(found); !lines.empty()) {
    body += fmt::format("<pre>{}</pre>\n", html::escape_html(lines));
  }
  body += plot_confirmation(found, wanted.aim);
  body += plot_values(found, "throughput", &run_pair::throughput_ratio);
  body += plot_values(found, "p99", &run_pair::p99_ratio);
  body += plot_every_run(found, wanted.aim);
  return html::page("pinshard tune", body);
}

}  // namespace tune
