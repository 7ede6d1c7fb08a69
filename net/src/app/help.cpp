// Lays out --help.
#include "help.hpp"

#include "assignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

namespace pinshard::detail {
namespace {

constexpr std::size_t line_width = 80;
constexpr std::size_t help_column = 28;

std::string entry(std::string_view usage, std::string_view help) {
  const std::string margin(help_column, ' ');
  const std::string lead = fmt::format("{:{}}", fmt::format("  {}  ", usage), help_column);
  if (lead.size() == help_column) return wrapped(help, lead, margin);
  return fmt::format("  {}\n{}", usage, wrapped(help, margin, margin));
}

std::string entry(const flag& declared) {
  std::string usage = declared.name;
  if (!is_switch(declared) && !is_positional(declared)) usage += " " + declared.value_name;
  if (declared.required) return entry(usage, declared.help + " (required)");
  if (declared.default_value.empty()) return entry(usage, declared.help);
  return entry(usage, fmt::format("{} (default: {})", declared.help, declared.default_value));
}

/// A summary may have paragraphs and examples, so only its long lines are touched.
std::string fitted(const std::string& summary) {
  std::string text;
  std::istringstream lines(summary);
  for (std::string line; std::getline(lines, line);) {
    text += line.size() <= line_width ? line + "\n" : wrapped(line, "", "");
  }
  return text;
}

}  // namespace

program_description describe_program(const std::string& name, const std::string& summary,
                                     const std::string& own_version) {
  return {.name = name.empty() ? program_invocation_short_name : name,
          .summary = summary,
          .version = own_version.empty() ? PINSHARD_VERSION : own_version};
}

std::string help_for(const program_description& program, const flag_set& flags) {
  std::string usage = "Usage: " + program.name + " [OPTIONS]";
  std::string arguments;
  for (const flag& declared : flags.all()) {
    if (!is_positional(declared)) continue;
    usage += " " + declared.name;
    arguments += entry(declared);
  }
  std::string text = fitted(program.summary) + fitted(usage);
  if (!arguments.empty()) text += "\nArguments:\n" + arguments;
  for (const section& each : sections_of(flags)) {
    text += fmt::format("\n{}:\n", each.heading);
    for (const flag* declared : each.flags) text += entry(*declared);
  }
  return text + "\n" + entry("-h, --help", "print this help") +
         entry("--version", "print the version");
}

std::vector<section> sections_of(const flag_set& flags) {
  std::vector<section> sections;
  for (const flag& declared : flags.all()) {
    if (is_positional(declared)) continue;
    auto home = std::ranges::find(sections, declared.heading, &section::heading);
    if (home == sections.end()) {
      home = sections.insert(home, {.heading = declared.heading, .flags = {}});
    }
    home->flags.push_back(&declared);
  }
  return sections;
}

std::string wrapped(std::string_view text, std::string_view first, std::string_view rest) {
  std::string lines;
  std::string line(first);
  std::string_view gap;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word; gap = " ") {
    if (!gap.empty() && line.size() + gap.size() + word.size() > line_width) {
      lines += line + "\n";
      line = rest;
    } else {
      line += gap;
    }
    line += word;
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return lines + line + "\n";
}

}  // namespace pinshard::detail
