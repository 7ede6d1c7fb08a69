// Shows the shards' tasks and jobs as one tree, in which those that are alike share a line.
#pragma once

#include <pinshard/sched/detail/census.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace pinshard::detail {

/// A heading and up to `max_lines` lines, the largest branch first, and then what was left out. It
/// reads the program's symbols, so it is not for a shard that serves.
[[nodiscard]] std::vector<std::string> draw_task_tree(std::span<const census> shards,
                                                      std::size_t max_lines);

}  // namespace pinshard::detail
