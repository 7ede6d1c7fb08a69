// The kinds of flag that need no parser from the program.
#include <pinshard/net/flags.hpp>

namespace pinshard {

void flag_set::add(std::string name, bool& target, std::string help) {
  add(std::move(name), "", target, std::move(help),
      [](std::string_view /*none*/) { return result<bool>(true); });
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

void flag_set::add(flag added) {
  const bool taken = added.name == "--help" || added.name == "--version" ||
                     std::ranges::find(flags_, added.name, &flag::name) != flags_.end();
  if (taken) {
    detail::panic("a flag was added twice, or is one of run_app's own", added.name.c_str());
  }
  if (added.heading.empty()) added.heading = heading_;
  flags_.push_back(std::move(added));
}

void flag_set::require(std::string_view name) {
  const auto found = std::ranges::find(flags_, name, &flag::name);
  detail::require(found != flags_.end(), "a flag was required before it was added");
  found->required = true;
}

}  // namespace pinshard
