// Gathers the values of work that ends in any order.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace pinshard::detail {

/// Different threads may fill different places at once.
template <class T>
class collector {
 public:
  explicit collector(std::size_t count) : places_(count) {}

  /// Keeps a value, and passes an error on.
  result<> put(std::size_t place, result<T> outcome) {
    if (!outcome) return std::move(outcome).error();
    places_[place].emplace(*std::move(outcome));
    return {};
  }

  /// Once every place is filled.
  std::vector<T> take() {
    std::vector<T> values;
    values.reserve(places_.size());
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): see above
    for (std::optional<T>& value : places_) values.push_back(*std::move(value));
    return values;
  }

 private:
  std::vector<std::optional<T>> places_;
};

template <>
class collector<void> {
 public:
  explicit collector(std::size_t /*count*/) noexcept {}
  static result<> put(std::size_t /*place*/, result<> outcome) noexcept { return outcome; }
  static void take() noexcept {}
};

/// A vector of T, or void.
template <class T>
using collected = decltype(std::declval<collector<T>>().take());

}  // namespace pinshard::detail
