// Reads cgroup files, which hwloc does for allowed CPUs but not for quotas.
#include "cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace pinshard::detail {
namespace {

namespace fs = std::filesystem;

/// A cgroup hierarchy that may hold the CPU controller.
struct hierarchy {
  bool unified;
  fs::path mounted_group;  // in a container, not the root of the hierarchy
  fs::path mount_point;
};

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").contains(",cpu,");
}

std::vector<hierarchy> mounted_hierarchies(const fs::path& root) {
  std::vector<hierarchy> found;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAGS...] - TYPE SOURCE SUPER-OPTIONS
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(fields.back()))) {
      found.push_back({.unified = type == "cgroup2",
                       .mounted_group = fields[3],
                       .mount_point = root / fs::path(fields[4]).relative_path()});
    }
  }
  return found;
}

fs::path own_group(const fs::path& root, bool unified) {
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (unified ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return {};
}

/// No quota is "max" in v2, which does not read as a number, and -1 in v1.
std::optional<double> quota_in(const fs::path& folder, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> read_cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const hierarchy& mounted : mounted_hierarchies(root)) {
    const auto consider = [&](const fs::path& folder) {
      if (const auto quota = quota_in(folder, mounted.unified)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
    };
    fs::path folder = mounted.mount_point;
    consider(folder);
    for (const fs::path& step :
         own_group(root, mounted.unified).lexically_relative(mounted.mounted_group)) {
      if (step == "..") break;
      consider(folder /= step);
    }
  }
  return tightest;
}

}  // namespace pinshard::detail
