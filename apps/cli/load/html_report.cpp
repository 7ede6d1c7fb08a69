// The report as a web page, with two plots.
#include "report.hpp"

#include "../common/report.hpp"
#include "../html/page.hpp"
#include "../html/plot.hpp"
#include "verdict.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

namespace load {
namespace {

/// A long list then wraps between its items, and not between a figure and its name.
std::string as_cell(std::string_view text) {
  std::vector<std::string> items;
  for (const auto item : std::views::split(text, std::string_view(", "))) {
    items.push_back(html::escape_html({item.begin(), item.end()}));
  }
  return fmt::format("<td><span>{}</span></td>", fmt::join(items, ",</span> <span>"));
}

html::line_plot throughput(const outcome& found) {
  html::line_plot drawn{.title = "Replies a second",
                        .curves = {{.values = found.replies.rates(found.elapsed)}}};
  const double seconds = cli::seconds_in(found.elapsed);
  const int decimals = seconds < 0.5 ? 3 : seconds < 5 ? 2 : seconds < 50 ? 1 : 0;
  for (int fifth = 0; fifth <= 5; ++fifth) {
    drawn.labels.push_back(fmt::format("{:.{}f} s", seconds * fifth / 5, decimals));
  }
  drawn.spell_value = [](double rate) {
    return cli::with_commas(static_cast<std::uint64_t>(rate));
  };
  return drawn;
}

html::line_plot latency(const outcome& found) {
  constexpr int points_per_nine = 20;
  html::line_plot drawn{.title = "Latency by percentile",
                        .labels = {"0%", "90%", "99%", "99.9%", "99.99%"}};
  std::vector<double>& values = drawn.curves.emplace_back().values;
  for (int point = 0; point <= 4 * points_per_nine; ++point) {
    const double fraction = 1 - std::pow(10.0, -static_cast<double>(point) / points_per_nine);
    values.push_back(static_cast<double>(found.latency.percentile(fraction).count()));
  }
  drawn.spell_value = [](double value) {
    return cli::readable(pinshard::duration(std::llround(value)));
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
  return html::page("pinshard load",
                    fmt::format("<table>\n{}</table>\n{}{}", table, as_svg(throughput(found)),
                                as_svg(latency(found))));
}

}  // namespace load
