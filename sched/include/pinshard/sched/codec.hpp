// Turns a cache's keys and values into bytes for its store, and back.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace pinshard {

/// Specialise it for a type of yours, before the with_cache(). A key needs only encode(), which
/// must give the same bytes for equal keys, and different bytes for others.
///
///     template <> struct pinshard::codec<page> {
///       static std::string encode(const page& value);
///       static result<page> decode(std::string_view bytes);
///     };
template <class T>
struct codec {};

template <>
struct codec<std::string> {
  static std::string encode(const std::string& value) { return value; }
  static result<std::string> decode(std::string_view bytes) { return std::string(bytes); }
};

/// In decimal, so that machines of any byte order agree.
template <class Number>
  requires std::is_arithmetic_v<Number>
struct codec<Number> {
  static std::string encode(Number value) {
    std::array<char, 64> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), wide{value}).ptr};
  }

  static result<Number> decode(std::string_view bytes) {
    wide value{};
    const char* const first = std::to_address(bytes.begin());
    const char* const last = std::to_address(bytes.end());
    const auto [end, failure] = std::from_chars(first, last, value);
    const auto narrow = static_cast<Number>(value);
    const bool fits = std::floating_point<Number> || wide{narrow} == value;
    if (failure == std::errc() && end == last && fits) return narrow;
    return error(errc::invalid_argument, "not a number of the cache's type");
  }

 private:
  /// <charconv> takes neither bool nor the wide characters.
  using wide =
      std::conditional_t<std::floating_point<Number>, Number,
                         std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>>;
};

}  // namespace pinshard
