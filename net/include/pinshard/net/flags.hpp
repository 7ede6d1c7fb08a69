// The flags that a program adds to its command line.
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

struct flag {
  /// "--name". Without the dashes it is a required argument that is given by its position.
  std::string name;
  /// What --help calls the value, such as "TIME". Empty for a switch, which takes none.
  std::string value_name;
  std::string help;
  /// Flags are stored in the order in which they were added, so one can check those before it.
  std::function<result<>(std::string_view value)> store;
  /// Whether `store` gets each value of a flag that is given several times, or only the last.
  bool repeats = false;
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
    add(std::move(name), "N", target, with_default(help, std::to_string(target)),
        [least, most](std::string_view text) -> result<Integer> {
          const auto read = parse_integer(text, saturate(least), saturate(most));
          if (!read) return read.error();
          return static_cast<Integer>(*read);
        });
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
    add(std::move(added));
  }

  void add(flag added);

  [[nodiscard]] std::span<const flag> all() const noexcept { return flags_; }

 private:
  static std::string with_default(const std::string& help, const std::string& value);

  template <std::integral Integer>
  static std::int64_t saturate(Integer value) noexcept {
    constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
    return std::cmp_less(value, largest) ? static_cast<std::int64_t>(value) : largest;
  }

  std::vector<flag> flags_;
};

}  // namespace pinshard
