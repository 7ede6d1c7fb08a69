// The settings that a program declares, each as a flag.
#pragma once

#include <pinshard/net/units.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace pinshard {

/// Under run_app(), "--max-size" is also the variable PINSHARD_MAX_SIZE and the key max-size of the
/// configuration file. Whichever gives it, `store` gets the same text.
struct flag {
  /// "--name". Without the dashes it is a required argument that is given by its position.
  std::string name;
  /// What --help calls the value, such as "TIME". Empty for a switch, which takes none. In a
  /// file, a "LIST" may be an array, which is joined with commas, and a "TEXT" must be a string.
  /// With "on|off", true and false are on and off.
  std::string value_name;
  /// Without line breaks, which --help chooses.
  std::string help;
  /// Flags are stored in the order in which they were added, so one can check those before it.
  std::function<result<>(std::string_view value)> store;
  /// Whether `store` gets each value of a flag that is given several times, or only the last.
  bool repeats = false;
  /// What holds unless the flag is given, as `store` would take it. Empty if nothing can be shown.
  std::string default_value{};
  /// What --help lists it under. By default that of flag_set::heading().
  std::string heading{};
  /// If set, it finds the mistakes in a value of the file or the environment that another has
  /// overridden, which `store` never sees.
  std::function<result<>(std::string_view value)> check{};
  /// Whether it is bad usage to leave it out.
  bool required = false;
};

/// Each flag is bound to a variable, which holds its default and must outlive run_app(). The
/// variables are set before any shard starts, so every shard may read them.
class flag_set {
 public:
  /// A switch.
  void add(std::string name, bool& target, std::string help);
  void add(std::string name, std::string& target, const std::string& help);
  void add(std::string name, duration& target, const std::string& help);

  template <std::integral Integer>
  void add(std::string name, Integer& target, const std::string& help,
           std::type_identity_t<Integer> least = std::numeric_limits<Integer>::min(),
           std::type_identity_t<Integer> most = std::numeric_limits<Integer>::max()) {
    add(
        std::move(name), "N", target, help,
        [least, most](std::string_view text) -> result<Integer> {
          const auto read = parse_integer(text, saturate(least), saturate(most));
          if (!read) return read.error();
          return static_cast<Integer>(*read);
        },
        [](Integer value) { return std::to_string(value); });
  }

  /// A value of any type: `parse` turns the text into a result of something that `target` can take.
  template <class Target, std::invocable<std::string_view> Parser>
  void add(std::string name, std::string value_name, Target& target, std::string help,
           Parser parse) {
    flag added{std::move(name), std::move(value_name), std::move(help), nullptr};
    added.store = [&target, parse](std::string_view text) -> result<> {
      auto read = parse(text);
      if (!read) return read.error();
      target = *std::move(read);
      return {};
    };
    added.check = [parse = std::move(parse)](std::string_view text) -> result<> {
      return parse(text).error();
    };
    add(std::move(added));
  }

  /// The same, and `format` writes the default as `parse` would take it.
  template <class Target, std::invocable<std::string_view> Parser,
            std::invocable<Target&> Formatter>
  void add(std::string name, std::string value_name, Target& target, std::string help, Parser parse,
           const Formatter& format) {
    add(std::move(name), std::move(value_name), target, std::move(help), std::move(parse));
    flags_.back().default_value = std::invoke(format, target);
  }

  void add(flag added);
  /// Makes a flag that has been added one that must be given.
  void require(std::string_view name);

  /// --help lists the flags that are added from now on under this.
  void heading(std::string text) noexcept { heading_ = std::move(text); }

  [[nodiscard]] std::span<const flag> all() const noexcept { return flags_; }

 private:
  template <std::integral Integer>
  static std::int64_t saturate(Integer value) noexcept {
    constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
    return std::cmp_less(value, largest) ? static_cast<std::int64_t>(value) : largest;
  }

  std::vector<flag> flags_;
  std::string heading_ = "Options";
};

}  // namespace pinshard
