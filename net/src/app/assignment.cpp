// Settles which value each flag gets.
#include "assignment.hpp"

#include "../text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

namespace pinshard::detail {
namespace {

using consumer = decltype(flag::store);

result<> hand_over(const flag& declared, std::string_view value, const consumer& take) {
  const std::optional<bool> truth = truth_of(declared, value);
  if (is_switch(declared) && !truth) {
    return error(errc::invalid_argument, in_quotes(value) + " is not one of true, false");
  }
  // A switch that is off is one that was not given, unless it is on by default.
  const bool as_if_not_given =
      is_switch(declared) && truth == false && truth_of(declared, declared.default_value) != true;
  if (!take || as_if_not_given) return {};
  if (!truth) return take(value);
  return take(*truth ? "on" : "off");
}

}  // namespace

std::string key_of(const flag& declared) {
  return declared.name.substr(declared.name.find_first_not_of('-'));
}

std::optional<bool> truth_of(const flag& declared, std::string_view value) {
  if (!is_switch(declared) && declared.value_name != "on|off") return std::nullopt;
  const auto is_given = [value](std::string_view word) {
    return std::ranges::equal(value, word, {}, [](unsigned char c) { return std::tolower(c); });
  };
  if (std::ranges::any_of(std::array{"on", "true", "yes", "1"}, is_given)) return true;
  if (std::ranges::any_of(std::array{"off", "false", "no", "0"}, is_given)) return false;
  return std::nullopt;
}

const assignment* strongest(const assignments& given, const flag& declared) {
  const auto found =
      std::ranges::find(given.rbegin(), given.rend(), declared.name, &assignment::flag_name);
  return found == given.rend() ? nullptr : &*found;
}

result<> check_required(const assignments& given, const flag_set& flags) {
  for (const flag& declared : flags.all()) {
    if (!declared.required || strongest(given, declared) != nullptr) continue;
    return error(errc::invalid_argument,
                 declared.name + " " + declared.value_name + " is required: " + declared.help);
  }
  return {};
}

result<> store(const assignments& given, const flag_set& flags) {
  for (const flag& declared : flags.all()) {
    const assignment* winner = strongest(given, declared);
    for (const assignment& each : given) {
      if (each.flag_name != declared.name) continue;
      const consumer& take = &each == winner ? declared.store : declared.check;
      for (const std::string& value : each.values) {
        if (result<> taken = hand_over(declared, value, take); !taken) {
          return taken.error().during(each.origin);
        }
      }
    }
  }
  return {};
}

}  // namespace pinshard::detail
