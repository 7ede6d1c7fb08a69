// Which types may pass between shards.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/detail/shard_local.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

namespace pinshard {

/// Set it for a type of yours that owns all that it refers to, or that is safe to share:
///
///     template <> inline constexpr bool pinshard::enable_sendable<order> = true;
///     template <> inline constexpr bool pinshard::enable_sendable<std::shared_ptr<cache>> = true;
template <class T>
inline constexpr bool enable_sendable =
    std::is_void_v<T> || std::is_arithmetic_v<T> || std::is_enum_v<T> ||
    std::is_member_pointer_v<T> || std::is_function_v<std::remove_pointer_t<T>> ||
    (std::is_empty_v<T> && !detail::belongs_to_a_shard<T>);

/// A value, or a handle that any thread may use. No reference, view or handle of one shard.
template <class T>
concept sendable = !std::is_reference_v<T> && enable_sendable<std::remove_cv_t<T>>;

template <>
inline constexpr bool enable_sendable<buffer> = true;
template <>
inline constexpr bool enable_sendable<error> = true;
template <>
inline constexpr bool enable_sendable<std::error_code> = true;
template <class Char>
inline constexpr bool enable_sendable<std::basic_string<Char>> = true;
template <class Count, class Period>
inline constexpr bool enable_sendable<std::chrono::duration<Count, Period>> = true;
template <class Clock, class Span>
inline constexpr bool enable_sendable<std::chrono::time_point<Clock, Span>> = true;

template <class T>
inline constexpr bool enable_sendable<result<T>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::optional<T>> = sendable<T>;
template <class... Parts>
inline constexpr bool enable_sendable<std::variant<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::tuple<Parts...>> = (sendable<Parts> && ...);
template <class First, class Second>
inline constexpr bool enable_sendable<std::pair<First, Second>> =
    sendable<std::tuple<First, Second>>;

template <class T>
inline constexpr bool enable_sendable<std::unique_ptr<T>> = sendable<std::remove_extent_t<T>>;
template <class T>
inline constexpr bool enable_sendable<std::shared_ptr<const T>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::shared_ptr<std::atomic<T>>> = sendable<T>;

template <class T, std::size_t Size>
inline constexpr bool enable_sendable<std::array<T, Size>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::vector<T>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::deque<T>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::list<T>> = sendable<T>;

// The parts of these are also their comparisons and hashes, which pass if they have no state.
template <class T>
inline constexpr bool enable_sendable<std::allocator<T>> = true;
template <class... Parts>
inline constexpr bool enable_sendable<std::set<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::multiset<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::map<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::multimap<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::unordered_set<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::unordered_map<Parts...>> = (sendable<Parts> && ...);

namespace detail {

template <class T>
inline constexpr bool is_view = std::is_pointer_v<T>;
template <class Char>
inline constexpr bool is_view<std::basic_string_view<Char>> = true;
template <class T, std::size_t Size>
inline constexpr bool is_view<std::span<T, Size>> = true;
template <class T>
inline constexpr bool is_view<std::reference_wrapper<T>> = true;

/// Fails with the remedy that suits the type.
template <class T>
consteval void check_sendable() {
  if constexpr (std::is_reference_v<T>) {
    static_assert(sendable<T>,
                  "a reference is not sendable, since another shard would share its object: take "
                  "the parameter by value, or share a std::shared_ptr<const T>");
  } else if constexpr (is_view<std::remove_cv_t<T>>) {
    static_assert(sendable<T>,
                  "a view or a pointer is not sendable, since another shard would share its data: "
                  "use a value that owns the data, such as std::string or std::vector, or a "
                  "std::shared_ptr<const T>");
  } else if constexpr (belongs_to_a_shard<T>) {
    check_none_belongs_to_a_shard<T>();
  } else {
    static_assert(sendable<T>,
                  "this type, or one that it holds, is not known to be sendable: if it owns all "
                  "that it refers to or is safe to share, say so with "
                  "template <> inline constexpr bool pinshard::enable_sendable<TYPE> = true;");
  }
}

template <class Function>
consteval void check_sendable_function() {
  static_assert(sendable<Function>,
                "a lambda with captures is not sendable, since the compiler cannot see what they "
                "hold: pass them as arguments");
}

}  // namespace detail
}  // namespace pinshard
