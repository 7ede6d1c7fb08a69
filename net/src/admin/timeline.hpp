// Traces every shard for a while, and writes that in the JSON format that Perfetto opens.
#pragma once

#include "inquirer.hpp"
#include "subject.hpp"

#include <pinshard/net/http/response.hpp>
#include <pinshard/sched/semaphore.hpp>

#include <cstddef>

namespace pinshard::detail::admin {

inline constexpr duration longest_trace = 60s;
/// Shared evenly among the shards.
inline constexpr std::size_t max_trace_events = 500'000;

/// The response streams, and holds `turn` until it has.
task<http::response> record_timeline(const subject& traced, inquirer& shards, duration length,
                                     semaphore::permit turn);

}  // namespace pinshard::detail::admin
