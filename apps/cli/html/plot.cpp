// Draws lines and bars.
#include "plot.hpp"

#include "page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace html {
namespace {

constexpr double left = 90;
constexpr double width = 580;
constexpr double bottom = 230;
constexpr double height = 215;

/// The least of 1, 2, 5, 10, 20, 50 and so on that is not below `value`.
double round_step(double value) {
  for (double power = 1;; power *= 10) {
    for (const double step : {power, 2 * power, 5 * power}) {
      if (step >= value) return step;
    }
  }
}

double across(std::size_t index, std::size_t count) {
  return left + (width * static_cast<double>(index) / static_cast<double>(count - 1));
}

std::string framed(std::string_view title, double total_height, std::string_view shapes) {
  return fmt::format(R"(<h2>{0}</h2><svg viewBox="0 0 700 {1}" role="img" aria-label="{0}">)"
                     "{2}</svg>\n",
                     escape_html(title), total_height, shapes);
}

std::string draw_curve(const curve& drawn, std::size_t number, double top_value) {
  std::string svg = fmt::format(R"(<polyline class="ink{}" points=")", number);
  for (std::size_t i = 0; i < drawn.values.size(); ++i) {
    svg += fmt::format("{:.1f},{:.1f} ", across(i, drawn.values.size()),
                       bottom - (height * drawn.values[i] / top_value));
  }
  svg += R"("/>)";
  if (drawn.name.empty()) return svg;
  return svg + fmt::format(R"(<text class="ink{}" x="{}" y="{}">━ {}</text>)", number,
                           left + (150 * static_cast<double>(number)), bottom + 42,
                           escape_html(drawn.name));
}

}  // namespace

std::string as_svg(const line_plot& drawn) {
  constexpr int max_rules = 6;
  double highest = 1;
  bool has_legend = false;
  for (const curve& each : drawn.curves) {
    if (each.values.size() < 2) return {};
    highest = std::max(highest, std::ranges::max(each.values));
    has_legend = has_legend || !each.name.empty();
  }
  const double step = round_step(highest / max_rules);
  const auto rules = static_cast<int>(std::ceil(highest / step));

  std::string svg;
  for (int rule = 0; rule <= rules; ++rule) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>)"
                       R"(<text x="{0}" y="{2}" dx="-8" dy="4" text-anchor="end">{3}</text>)",
                       left, left + width, bottom - (height * rule / rules),
                       escape_html(drawn.spell_value(step * rule)));
  }
  for (std::size_t i = 0; i < drawn.labels.size(); ++i) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" dy="20" text-anchor="middle">{}</text>)",
                       across(i, drawn.labels.size()), bottom, escape_html(drawn.labels[i]));
  }
  for (std::size_t i = 0; i < drawn.curves.size(); ++i) {
    svg += draw_curve(drawn.curves[i], i, step * rules);
  }
  return framed(drawn.title, bottom + (has_legend ? 50 : 30), svg);
}

std::string as_svg(const bar_plot& drawn) {
  if (drawn.bars.empty()) return {};
  constexpr double names_end = 200;
  constexpr double zero = 450;
  constexpr double longest = 185;
  constexpr double row = 22;
  double largest = 1;
  for (const bar& each : drawn.bars) largest = std::max(largest, std::abs(each.value));

  std::string svg;
  double top = 0;
  for (const auto& [name, value] : drawn.bars) {
    const double end = zero + (longest * value / largest);
    const bool negative = value < 0;
    svg += fmt::format(R"(<text x="{}" y="{}" dy="15" text-anchor="end">{}</text>)", names_end, top,
                       escape_html(name));
    svg += fmt::format(R"(<rect class="ink{}" x="{:.1f}" y="{}" width="{:.1f}" height="14"/>)",
                       negative ? 1 : 0, std::min(zero, end), top + 4, std::abs(end - zero));
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" dx="{}" dy="15" text-anchor="{}">{}</text>)", end,
                       top, negative ? -6 : 6, negative ? "end" : "start",
                       escape_html(drawn.spell_value(value)));
    top += row;
  }
  svg += fmt::format(R"(<line x1="{0}" x2="{0}" y1="0" y2="{1}"/>)", zero, top);
  return framed(drawn.title, top, svg);
}

}  // namespace html
