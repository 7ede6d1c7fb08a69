// Keeps the checks by name, and runs the one that an input asks for.
#include "check.hpp"

#include "input.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace pinshard::fuzz {
namespace {

std::map<std::string_view, check>& registry() {
  static std::map<std::string_view, check> checks;
  return checks;
}

}  // namespace

registration::registration(std::string_view name, check run) noexcept {
  registry().emplace(name, run);
}

const std::map<std::string_view, check>& all_checks() {
  return registry();
}

bool run_check(std::string_view input) {
  const auto named = registry().find(take_line(input));
  if (named == registry().end()) return false;
  named->second(exact_copy(input).text());
  return true;
}

void verify(bool holds, std::string_view property, std::source_location place) {
  if (holds) return;
  throw std::logic_error(
      fmt::format("{}:{}: it is not true that {}", place.file_name(), place.line(), property));
}

}  // namespace pinshard::fuzz
