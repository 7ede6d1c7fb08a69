// The kinds of value that the standard settings have.
#pragma once

#include "../text.hpp"

#include <pinshard/net/flags.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::detail::kinds {

template <class Value>
struct kind {
  /// What --help calls it.
  std::string name;
  std::function<result<Value>(std::string_view)> parse;
  std::function<std::string(const Value&)> format;
  /// Such as "from 1 to 1024".
  std::string range{};
};

kind<duration> time();
kind<duration> time(duration least, duration most);
/// 0 is `forever`.
kind<duration> time_or_never();
kind<std::uint64_t> size();
kind<std::uint64_t> size(std::uint64_t least, std::optional<std::uint64_t> most = {});

template <class Count>
kind<Count> count(std::int64_t least, std::int64_t most) {
  return {.name = "N",
          .parse = [least, most](std::string_view text) -> result<Count> {
            const auto read = parse_integer(text, least, most);
            if (!read) return read.error();
            return static_cast<Count>(*read);
          },
          .format = [](Count value) { return std::to_string(value); },
          .range = fmt::format("from {} to {}", least, most)};
}

template <class Value>
kind<Value> one_of(const std::vector<std::pair<std::string, Value>>& choices) {
  std::string name;
  std::vector<std::string> words;
  for (const auto& [word, value] : choices) {
    name += name.empty() ? word : "|" + word;
    words.push_back(word);
  }
  return {.name = name,
          .parse = [words, choices](std::string_view text) -> result<Value> {
            const auto position = position_among(words, text);
            if (!position) return position.error();
            return choices[*position].second;
          },
          .format =
              [choices](const Value& value) {
                const auto is_it = [&](const auto& each) { return each.second == value; };
                return std::ranges::find_if(choices, is_it)->first;
              }};
}

kind<bool> on_or_off();

/// As `plain`, and `word` stands for `meaning`.
template <class Value>
kind<Value> or_word(const kind<Value>& plain, const std::string& word,
                    const std::type_identity_t<Value>& meaning) {
  kind<Value> wider = plain;
  wider.parse = [=, parse = plain.parse](std::string_view text) -> result<Value> {
    if (text == word) return meaning;
    result<Value> read = parse(text);
    if (read) return read;
    return error(errc::invalid_argument, read.error().message() + ", or " + word);
  };
  wider.format = [=, format = plain.format](const Value& value) {
    return value == meaning ? word : format(value);
  };
  return wider;
}

/// As `plain`, and `word` leaves the value unset. Thus a flag can take back what a file has set.
template <class Value>
kind<std::optional<Value>> or_unset(const kind<Value>& plain, const std::string& word = "auto") {
  using maybe = std::optional<Value>;
  const kind<maybe> set{
      .name = plain.name,
      .parse = [parse = plain.parse](std::string_view text) -> result<maybe> {
        const result<Value> read = parse(text);
        if (!read) return read.error();
        return maybe(*read);
      },
      .format = [format = plain.format](const maybe& value) { return value ? format(*value) : ""; },
      .range = plain.range};
  return or_word(set, word, std::nullopt);
}

}  // namespace pinshard::detail::kinds
