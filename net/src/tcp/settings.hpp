// Checks TCP options, and fills in what a server leaves to its program's flags.
#pragma once

#include <pinshard/net/tcp/options.hpp>

namespace pinshard::detail {

inline constexpr unsigned max_backlog = 1'000'000;
inline constexpr duration shortest_keepalive = 1s;
inline constexpr duration longest_keepalive = 9h;

/// For accepted connections and for those that connect() makes alike.
void fill_in_queue_limits(tcp::options& settings);

/// The error names the option and its range.
result<> check(const tcp::options& settings);

}  // namespace pinshard::detail
