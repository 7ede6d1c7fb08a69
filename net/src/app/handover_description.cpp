// Writes and reads the description of the descriptors that a successor is given.
#include "handover_description.hpp"

#include "service_manager.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace pinshard::detail {
namespace {

constexpr std::string_view asked_prefix = "asked=";

/// A path may hold spaces, and its socket tells it anyway.
bool is_worth_telling(const address& asked) noexcept {
  return asked.family() != address_family::unix_socket;
}

void read_word(std::string_view word, passed_descriptor& into) {
  if (word == "expected") into.expected = true;
  if (word == "activated") into.activated = true;
  if (!word.starts_with(asked_prefix)) return;
  const auto asked = address::parse(word.substr(asked_prefix.size()));
  if (asked && is_worth_telling(*asked)) into.asked = *asked;
}

}  // namespace

std::string write_description(std::span<const passed_descriptor> passed) {
  std::string text;
  for (const passed_descriptor& each : passed) {
    text += fmt::format("{}{} {}", text.empty() ? "" : "\n", each.number, each.kind);
    if (each.asked && is_worth_telling(*each.asked)) {
      text += fmt::format(" {}{}", asked_prefix, each.asked->to_string());
    }
    if (each.expected) text += " expected";
    if (each.activated) text += " activated";
  }
  return text;
}

std::vector<passed_descriptor> read_description(const std::string& description) {
  std::vector<passed_descriptor> passed;
  std::istringstream lines(description);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    passed_descriptor next;
    if (!(words >> next.number >> next.kind) || next.number < first_inherited_descriptor) continue;
    // A second owner would close the number again, when it may be another file's.
    if (std::ranges::count(passed, next.number, &passed_descriptor::number) != 0) continue;
    for (std::string word; words >> word;) read_word(word, next);
    passed.push_back(std::move(next));
  }
  return passed;
}

}  // namespace pinshard::detail
