// The settings that a program declares, each as a flag.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/units.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace pinshard {
namespace detail {

/// The error lists the words, and says which was likely meant.
result<std::size_t> position_among(std::span<const std::string> words, std::string_view text);

template <class T>
struct without_optional : std::type_identity<T> {};
template <class T>
struct without_optional<std::optional<T>> : std::type_identity<T> {};

/// Refuses a parser's number if the flag's variable is too small for it.
template <class Variable, class Value, class Target = without_optional<Variable>::type>
auto fit_to(result<Value> read) {
  static_assert(!std::integral<Target> || !std::floating_point<Value>,
                "this parser gives fractions, which the flag's variable cannot hold");
  if constexpr (std::integral<Target> && std::integral<Value> && !std::same_as<Target, Value>) {
    using limits = std::numeric_limits<Target>;
    if (!read) return result<Target>(read.error());
    if (std::cmp_less(+*read, +limits::min()) || std::cmp_greater(+*read, +limits::max())) {
      const std::string range =
          std::to_string(limits::min()) + " to " + std::to_string(limits::max());
      return result<Target>(
          error(errc::invalid_argument, std::to_string(*read) + " is not from " + range));
    }
    return result<Target>(static_cast<Target>(*read));
  } else {
    return read;
  }
}

}  // namespace detail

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
///
/// A flag that has the name of one of run_app()'s settings takes its place, and that setting keeps
/// its default. --help, --version, --config and --print-config cannot be replaced.
class flag_set {
 public:
  /// A switch. "--name=false" turns off one that is true to begin with.
  void add(std::string name, bool& target, std::string help);
  void add(std::string name, std::string& target, const std::string& help);
  void add(std::string name, duration& target, const std::string& help);
  void add(std::string name, address& target, const std::string& help);
  /// It may be given many times, and `target`, which must begin empty, gets each value.
  void add(std::string name, std::vector<std::string>& target, std::string help);
  void add(std::string name, double& target, const std::string& help,
           double least = std::numeric_limits<double>::lowest(),
           double most = std::numeric_limits<double>::max());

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

  /// One of some words, each of which stands for a value: `{{"tcp", mode::tcp}, {"udp",
  /// mode::udp}}`.
  template <class Target>
  void add_choice(
      std::string name, Target& target, std::string help,
      const std::vector<std::pair<std::string, std::type_identity_t<Target>>>& choices) {
    std::string value_name;
    std::string default_value;
    std::vector<std::string> words;
    for (const auto& [word, value] : choices) {
      value_name += words.empty() ? word : "|" + word;
      if (default_value.empty() && value == target) default_value = word;
      words.push_back(word);
    }
    add(std::move(name), std::move(value_name), target, std::move(help),
        [words, choices](std::string_view text) -> result<Target> {
          const auto position = detail::position_among(words, text);
          if (!position) return position.error();
          return choices[*position].second;
        });
    flags_.back().default_value = default_value;
  }

  /// A value of any type: `parse` turns the text into a result of something that `target` can take.
  template <class Target, std::invocable<std::string_view> Parser>
  void add(std::string name, std::string value_name, Target& target, std::string help,
           Parser parse) {
    flag added{std::move(name), std::move(value_name), std::move(help), nullptr};
    added.store = [&target, parse](std::string_view text) -> result<> {
      auto read = detail::fit_to<Target>(parse(text));
      if (!read) return read.error();
      target = *std::move(read);
      return {};
    };
    added.check = [parse = std::move(parse)](std::string_view text) -> result<> {
      const auto read = detail::fit_to<Target>(parse(text));
      return read ? result<>() : result<>(read.error());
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
