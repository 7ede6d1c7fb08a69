// Finds how much CPU time the process's control group allows.
#pragma once

#include <filesystem>
#include <optional>

namespace pinshard::detail {

/// The tightest quota of this process's cgroup and its ancestors, in CPUs, for cgroup v1 or v2.
/// `root` stands for "/".
[[nodiscard]] std::optional<double> read_cpu_quota(const std::filesystem::path& root = "/");

}  // namespace pinshard::detail
