// The kinds of flag that need no parser from the program.
#include <pinshard/net/flags.hpp>

#include "../text.hpp"
#include "spelling.hpp"

#include <fmt/format.h>

namespace pinshard {

result<std::size_t> detail::position_among(std::span<const std::string> words,
                                           std::string_view text) {
  const auto found = std::ranges::find(words, text);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  const suggestion meant = nearest(text, words);
  return error(errc::invalid_argument,
               fmt::format("{} is not one of {}{}", in_quotes(text), fmt::join(words, ", "),
                           meant.likely ? " (did you mean " + meant.name + "?)" : ""));
}

void flag_set::add(std::string name, bool& target, std::string help) {
  const bool at_first = target;
  add(std::move(name), "", target, std::move(help),
      [](std::string_view state) { return result<bool>(state == "on"); });
  if (at_first) flags_.back().default_value = "on";
}

void flag_set::add(std::string name, std::string& target, const std::string& help) {
  add(
      std::move(name), "TEXT", target, help,
      [](std::string_view text) { return result<std::string>(std::string(text)); },
      std::identity());
}

void flag_set::add(std::string name, duration& target, const std::string& help) {
  add(std::move(name), "TIME", target, help, parse_duration, format_duration);
}

void flag_set::add(std::string name, address& target, const std::string& help) {
  add(std::move(name), "ADDRESS", target, help, address::parse, &address::to_string);
}

void flag_set::add(std::string name, std::vector<std::string>& target, std::string help) {
  detail::require(target.empty(), "a flag that repeats cannot have a default: begin it empty");
  const auto append = [&target](std::string_view text) -> result<> {
    target.emplace_back(text);
    return {};
  };
  add({.name = std::move(name),
       .value_name = "TEXT",
       .help = std::move(help),
       .store = append,
       .repeats = true});
}

void flag_set::add(std::string name, double& target, const std::string& help, double least,
                   double most) {
  add(
      std::move(name), "NUMBER", target, help,
      [least, most](std::string_view text) { return parse_number(text, least, most); },
      [](double number) { return fmt::format("{}", number); });
}

void flag_set::add(flag added) {
  const bool taken = added.name == "--help" || added.name == "--version" ||
                     std::ranges::find(flags_, added.name, &flag::name) != flags_.end();
  if (taken) detail::panic("a flag was added twice, or cannot be replaced", added.name.c_str());
  if (added.heading.empty()) added.heading = heading_;
  flags_.push_back(std::move(added));
}

void flag_set::require(std::string_view name) {
  const auto found = std::ranges::find(flags_, name, &flag::name);
  detail::require(found != flags_.end(), "a flag was required before it was added");
  found->required = true;
}

}  // namespace pinshard
