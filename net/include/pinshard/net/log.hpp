// Logging to standard error that never blocks the caller.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/error.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace pinshard {

/// `notice` is for the few lines that scripts wait for, such as "listening on".
enum class log_level : std::uint8_t { debug, info, warning, error, notice, off };

// The log is the process's, like standard error itself, and any thread may use it. A line is queued
// for a thread of the log's own. Control characters are escaped, and a line is cut at 8 KiB. While
// 1 MiB of lines is waiting, further ones are dropped, and the log later says how many.

/// Lines below `least` are left out. The default is info.
void set_log_level(log_level least) noexcept;
[[nodiscard]] bool log_enabled(log_level level) noexcept;

/// Blocks until the queued lines are written, and says whether they were. Not for a shard.
bool flush_log(duration patience = 2s) noexcept;
[[nodiscard]] std::uint64_t dropped_log_lines() noexcept;

namespace detail {

void log_formatted(log_level level, fmt::string_view format, fmt::format_args args);

template <log_level Level>
struct logger {
  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    if (log_enabled(Level)) log_formatted(Level, format, fmt::make_format_args(args...));
  }
};

}  // namespace detail

/// Called with a format and its arguments, as fmt::format is: `log_info("{} joined", name)`.
inline constexpr detail::logger<log_level::debug> log_debug;
inline constexpr detail::logger<log_level::info> log_info;
inline constexpr detail::logger<log_level::warning> log_warning;
inline constexpr detail::logger<log_level::error> log_error;
inline constexpr detail::logger<log_level::notice> log_notice;

}  // namespace pinshard

template <>
struct fmt::formatter<pinshard::address> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const pinshard::address& value, format_context& context) {
    return fmt::format_to(context.out(), "{}", value.to_string());
  }
};

template <>
struct fmt::formatter<pinshard::error> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const pinshard::error& value, format_context& context) {
    return fmt::format_to(context.out(), "{}", value.message());
  }
};
