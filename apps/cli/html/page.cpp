// The style and the frame of the reports.
#include "page.hpp"

#include <fmt/format.h>

namespace html {
namespace {

constexpr std::string_view style = R"(
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
  th { text-align: left; vertical-align: top; padding-right: 1.5rem; white-space: nowrap; }
  td { overflow-wrap: anywhere; }
  td span { display: inline-block; }
  tr.failed { color: #d93025; }
  pre { padding: 0.75rem; background: #8882; white-space: pre-wrap; overflow-wrap: anywhere; }
  svg text { fill: currentColor; font-size: 13px; }
  svg line { stroke: #8884; }
  svg polyline { fill: none; stroke: currentColor; stroke-width: 2.5; stroke-linejoin: round; }
  svg rect { fill: currentColor; }
  .ink0 { color: #2a7de1; }
  .ink1 { color: #d9770b; }
  .ink2 { color: #888; stroke-dasharray: 6 4; }
)";

constexpr std::string_view frame = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}</html>
)";

}  // namespace

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(frame, escape_html(title), style, body);
}

}  // namespace html
