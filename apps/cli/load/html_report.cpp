// The report as a web page, with two plots.
#include "report.hpp"

#include "verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

namespace load {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>pinshard load</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
  th { text-align: left; vertical-align: top; padding-right: 1.5rem; white-space: nowrap; }
  td { overflow-wrap: anywhere; }
  td span { display: inline-block; }
  tr.failed { color: #d93025; }
  svg text { fill: currentColor; font-size: 13px; }
  svg line { stroke: #8884; }
  svg polyline { fill: none; stroke: #2a7de1; stroke-width: 2.5; stroke-linejoin: round; }
</style>
<h1>pinshard load</h1>
)";

std::string as_markup(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").contains(letter)) {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += letter;
    }
  }
  return safe;
}

/// A long list then wraps between its items, and not between a figure and its name.
std::string as_cell(std::string_view text) {
  std::vector<std::string> items;
  for (const auto item : std::views::split(text, std::string_view(", "))) {
    items.push_back(as_markup({item.begin(), item.end()}));
  }
  return fmt::format("<td><span>{}</span></td>", fmt::join(items, ",</span> <span>"));
}

/// The least of 1, 2, 5, 10, 20, 50 and so on that is not below `value`.
double round_step(double value) {
  for (double power = 1;; power *= 10) {
    for (const double step : {power, 2 * power, 5 * power}) {
      if (step >= value) return step;
    }
  }
}

/// Values and labels are both spread evenly along the horizontal axis.
struct plot {
  std::string title;
  std::vector<double> values{};
  std::vector<std::string> labels{};
  std::function<std::string(double)> spell_value{};
};

std::string as_svg(const plot& drawn) {
  if (drawn.values.size() < 2) return {};
  constexpr double left = 90;
  constexpr double width = 580;
  constexpr double bottom = 230;
  constexpr double height = 215;
  constexpr int most_rules = 6;
  const double highest = std::max(std::ranges::max(drawn.values), 1.0);
  const double step = round_step(highest / most_rules);
  const auto rules = static_cast<int>(std::ceil(highest / step));
  const double top_value = step * rules;
  const auto across = [](std::size_t index, std::size_t count) {
    return left + (width * static_cast<double>(index) / static_cast<double>(count - 1));
  };

  std::string svg = fmt::format(
      R"(<h2>{0}</h2><svg viewBox="0 0 700 260" role="img" aria-label="{0}">)", drawn.title);
  for (int rule = 0; rule <= rules; ++rule) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>)"
                       R"(<text x="{0}" y="{2}" dx="-8" dy="4" text-anchor="end">{3}</text>)",
                       left, left + width, bottom - (height * rule / rules),
                       drawn.spell_value(step * rule));
  }
  for (std::size_t i = 0; i < drawn.labels.size(); ++i) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" dy="20" text-anchor="middle">{}</text>)",
                       across(i, drawn.labels.size()), bottom, drawn.labels[i]);
  }
  svg += R"(<polyline points=")";
  for (std::size_t i = 0; i < drawn.values.size(); ++i) {
    svg += fmt::format("{:.1f},{:.1f} ", across(i, drawn.values.size()),
                       bottom - (height * drawn.values[i] / top_value));
  }
  return svg + "\"/></svg>\n";
}

plot throughput(const outcome& found) {
  plot drawn{.title = "Replies a second", .values = found.replies.rates(found.elapsed)};
  const double seconds = std::chrono::duration<double>(found.elapsed).count();
  const int decimals = seconds < 0.5 ? 3 : seconds < 5 ? 2 : seconds < 50 ? 1 : 0;
  for (int fifth = 0; fifth <= 5; ++fifth) {
    drawn.labels.push_back(fmt::format("{:.{}f} s", seconds * fifth / 5, decimals));
  }
  drawn.spell_value = [](double rate) { return with_commas(static_cast<std::uint64_t>(rate)); };
  return drawn;
}

plot latency(const outcome& found) {
  constexpr int points_per_nine = 20;
  plot drawn{.title = "Latency by percentile", .labels = {"0%", "90%", "99%", "99.9%", "99.99%"}};
  for (int point = 0; point <= 4 * points_per_nine; ++point) {
    const double fraction = 1 - std::pow(10.0, -static_cast<double>(point) / points_per_nine);
    drawn.values.push_back(static_cast<double>(found.latency.percentile(fraction).count()));
  }
  drawn.spell_value = [](double value) {
    return readable(pinshard::duration(std::llround(value)));
  };
  return drawn;
}

}  // namespace

std::string as_html(const plan& wanted, const outcome& found) {
  auto rows = summary(wanted, found);
  const pinshard::error first = first_error(wanted, found);
  if (first) rows.emplace_back("first error", first.message());
  std::string table;
  for (const auto& [label, value] : rows) {
    const bool failed = first && label.contains("error");
    table += fmt::format("<tr{}><th>{}</th>{}</tr>\n", failed ? R"( class="failed")" : "", label,
                         as_cell(value));
  }
  return fmt::format("{}<table>\n{}</table>\n{}{}</html>\n", page_head, table,
                     as_svg(throughput(found)), as_svg(latency(found)));
}

}  // namespace load
