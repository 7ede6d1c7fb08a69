// Which types may pass between shards.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/detail/stays_home.hpp>

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <deque>
#include <exception>
#include <expected>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <stack>
#include <stop_token>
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
namespace detail {

template <class T>
struct is_mutable_box : std::false_type {};
template <class T, class Deleter>
struct is_mutable_box<std::unique_ptr<T, Deleter>> : std::bool_constant<!std::is_const_v<T>> {};

/// Those who share it as const could still change it under each other.
template <class T>
concept changes_through_const = is_or_holds<is_mutable_box, T>;

}  // namespace detail

/// Set it for a type of yours that owns all that it refers to, or that is safe to share:
///
///     template <> inline constexpr bool pinshard::enable_sendable<order> = true;
///     template <> inline constexpr bool pinshard::enable_sendable<std::shared_ptr<cache>> = true;
template <class T>
inline constexpr bool enable_sendable =
    std::is_fundamental_v<T> || std::is_enum_v<T> || std::is_member_pointer_v<T> ||
    std::is_function_v<std::remove_pointer_t<T>> ||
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
template <>
inline constexpr bool enable_sendable<std::error_condition> = true;
template <>
inline constexpr bool enable_sendable<std::exception_ptr> = true;
template <>
inline constexpr bool enable_sendable<std::stop_token> = true;
template <>
inline constexpr bool enable_sendable<std::stop_source> = true;
template <std::size_t Size>
inline constexpr bool enable_sendable<std::bitset<Size>> = true;
template <class Char>
inline constexpr bool enable_sendable<std::basic_string<Char>> = true;
template <class Count, class Period>
inline constexpr bool enable_sendable<std::chrono::duration<Count, Period>> = true;
template <class Clock, class Span>
inline constexpr bool enable_sendable<std::chrono::time_point<Clock, Span>> = true;
template <>
inline constexpr bool enable_sendable<std::chrono::year_month_day> = true;

template <class T>
inline constexpr bool enable_sendable<result<T>> = sendable<T>;
template <class T>
inline constexpr bool enable_sendable<std::optional<T>> = sendable<T>;
template <class... Parts>
inline constexpr bool enable_sendable<std::expected<Parts...>> = (sendable<Parts> && ...);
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
inline constexpr bool enable_sendable<std::shared_ptr<const T>> =
    sendable<T> && !std::is_void_v<T> && !detail::changes_through_const<T>;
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
template <class T>
inline constexpr bool enable_sendable<std::forward_list<T>> = sendable<T>;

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
inline constexpr bool enable_sendable<std::unordered_multiset<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::unordered_map<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::unordered_multimap<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::stack<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::queue<Parts...>> = (sendable<Parts> && ...);
template <class... Parts>
inline constexpr bool enable_sendable<std::priority_queue<Parts...>> = (sendable<Parts> && ...);

namespace detail {

template <class T>
inline constexpr bool is_view = std::is_pointer_v<T>;
template <class Char>
inline constexpr bool is_view<std::basic_string_view<Char>> = true;
template <class T, std::size_t Size>
inline constexpr bool is_view<std::span<T, Size>> = true;
template <class T>
inline constexpr bool is_view<std::reference_wrapper<T>> = true;

template <class T>
inline constexpr bool shares_what_changes = false;
template <class T>
inline constexpr bool shares_what_changes<std::shared_ptr<const T>> =
    changes_through_const<T> && !sendable<std::shared_ptr<const T>>;

/// For what several shards will read at once.
template <class... Types>
consteval void check_constant_throughout() {
  static_assert(!(changes_through_const<Types> || ...),
                "const does not reach through a std::unique_ptr, so the shards that share this "
                "could all change it: hold the value itself, or a std::unique_ptr<const T>");
}

/// Fails with the remedy that suits the type.
template <class T>
consteval void check_sendable() {
  if constexpr (std::is_reference_v<T>) {
    static_assert(sendable<T>,
                  "a reference is not sendable, since another shard would share its object: take "
                  "the parameter by value, or share a std::shared_ptr<const T>");
  } else if constexpr (std::is_same_v<T, const char*>) {
    static_assert(sendable<T>,
                  "a view or a pointer is not sendable, and a string literal is passed as a "
                  "pointer: write std::string(\"...\")");
  } else if constexpr (is_view<std::remove_cv_t<T>>) {
    static_assert(sendable<T>,
                  "a view or a pointer is not sendable, since another shard would share its data: "
                  "use a value that owns the data, such as std::string or std::vector, or a "
                  "std::shared_ptr<const T>");
  } else if constexpr (shares_what_changes<std::remove_cv_t<T>>) {
    check_constant_throughout<typename T::element_type>();
  } else if constexpr (belongs_to_a_shard<T> && !sendable<T>) {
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
