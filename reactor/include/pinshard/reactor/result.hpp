// A value, or the error that prevented it.
#pragma once

#include <pinshard/reactor/detail/require.hpp>
#include <pinshard/reactor/error.hpp>

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

namespace pinshard {

template <class T = void>
class result;

namespace detail {

/// What result::or_fail() gives. The scheduler makes it awaitable.
template <class T>
struct [[nodiscard("or_fail() does nothing until it is awaited")]] unwrap_request {
  result<T> outcome;
};

template <class T>
concept error_like = std::same_as<T, error> || std::same_as<T, errc> || std::same_as<T, std::errc>;

[[noreturn, gnu::cold]] void panic_on_missing_value(const error& failure) noexcept;

}  // namespace detail

/// Success, or an error. A value that any thread may own.
template <>
class [[nodiscard]] result<void> {
 public:
  using value_type = void;

  result() = default;
  /// An empty error means success.
  template <detail::error_like Error>
  result(Error failure) noexcept : error_(std::move(failure)) {}

  /// True on success.
  explicit operator bool() const noexcept { return !error_; }

  /// Empty on success, so it can be compared without a check.
  [[nodiscard]] const pinshard::error& error() const& noexcept { return error_; }
  pinshard::error error() && noexcept { return std::move(error_); }

  /// Aborts with the error's message unless this is a success.
  void value() const noexcept {
    if (error_) detail::panic_on_missing_value(error_);
  }

  /// In a task, `co_await outcome.or_fail()` ends the task if this is an error.
  detail::unwrap_request<void> or_fail() const&;
  detail::unwrap_request<void> or_fail() &&;

 private:
  pinshard::error error_;
};

inline detail::unwrap_request<void> result<void>::or_fail() const& {
  return {*this};
}
inline detail::unwrap_request<void> result<void>::or_fail() && {
  return {std::move(*this)};
}

/// A T, or an error. A value that any thread may own.
template <class T>
class [[nodiscard]] result {
  static_assert(!std::is_reference_v<T>, "a result holds a value: use a pointer or std::ref");

 public:
  using value_type = T;

  template <class From = T>
    requires(!detail::error_like<std::remove_cvref_t<From>> &&
             !std::same_as<std::remove_cvref_t<From>, result> && std::convertible_to<From, T>)
  result(From&& value) : value_(std::in_place, std::forward<From>(value)) {}

  template <detail::error_like Error>
  result(Error failure) noexcept : error_(std::move(failure)) {
    detail::require(static_cast<bool>(error_), "a result needs a value or an error that is set");
  }

  /// True on success.
  explicit operator bool() const noexcept { return value_.has_value(); }

  /// Empty on success, so it can be compared without a check.
  [[nodiscard]] const pinshard::error& error() const& noexcept { return error_; }
  pinshard::error error() && noexcept { return std::move(error_); }

  /// Each of these aborts with the error's message unless this is a success.
  [[nodiscard]] T& value() & noexcept { return checked(*this); }
  [[nodiscard]] const T& value() const& noexcept { return checked(*this); }
  [[nodiscard]] T value() && { return std::move(checked(*this)); }
  T& operator*() & noexcept { return checked(*this); }
  const T& operator*() const& noexcept { return checked(*this); }
  T operator*() && { return std::move(checked(*this)); }
  T* operator->() noexcept { return &checked(*this); }
  const T* operator->() const noexcept { return &checked(*this); }

  [[nodiscard]] T value_or(T fallback) const& { return value_.value_or(std::move(fallback)); }
  [[nodiscard]] T value_or(T fallback) && {
    return std::move(value_).value_or(std::move(fallback));
  }

  /// In a task, `co_await outcome.or_fail()` gives the value or ends the task with the error.
  /// A named result is copied, so one that holds a buffer or a connection needs std::move.
  detail::unwrap_request<T> or_fail() const& {
    static_assert(std::is_copy_constructible_v<T>,
                  "this result cannot be copied: write std::move(outcome).or_fail()");
    return {*this};
  }
  detail::unwrap_request<T> or_fail() && { return {std::move(*this)}; }

 private:
  template <class Self>
  static auto& checked(Self& self) noexcept {
    if (!self.value_) detail::panic_on_missing_value(self.error_);
    return *self.value_;
  }

  pinshard::error error_;
  std::optional<T> value_;
};

}  // namespace pinshard
