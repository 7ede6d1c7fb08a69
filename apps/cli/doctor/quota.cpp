// Finds the tightest CPU quota of this process's cgroups, and the file that sets it.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

namespace doctor {
namespace {

namespace fs = std::filesystem;

/// A cgroup that this process is in, directly or not, and that may have a quota.
struct cgroup {
  std::string folder;
  bool unified = false;

  [[nodiscard]] std::string quota_file() const {
    return folder + (unified ? "/cpu.max" : "/cpu.cfs_quota_us");
  }
};

struct quota {
  cgroup owner;
  double cpus = 0;
  std::uint64_t period_us = 0;
};

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").contains(",cpu,");
}

/// Each line is ID:CONTROLLERS:PATH, and the path may have colons of its own.
std::optional<fs::path> own_group(const machine& host, bool unified) {
  for (const std::string& line : split(host.text("/proc/self/cgroup").value_or(""), "\n")) {
    const std::size_t start = line.find(':') + 1;
    const std::size_t end = line.find(':', start);
    if (end == std::string::npos) continue;
    const std::string controllers = line.substr(start, end - start);
    if (unified ? controllers.empty() : lists_cpu(controllers)) return line.substr(end + 1);
  }
  return std::nullopt;
}

std::vector<cgroup> visible_groups(const machine& host) {
  std::vector<cgroup> found;
  for (const std::string& line : split(host.text("/proc/self/mountinfo").value_or(""), "\n")) {
    // ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAGS...] - TYPE SOURCE SUPER-OPTIONS
    const auto fields = split(line, " ");
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool unified = type == "cgroup2";
    if (!unified && (type != "cgroup" || !lists_cpu(fields.back()))) continue;
    const auto own = own_group(host, unified);
    fs::path folder = fields[4];
    if (!own || !host.has(folder)) continue;
    found.push_back({folder, unified});
    for (const fs::path& step : own->lexically_relative(fields[3])) {
      if (step == "." || step == "..") break;
      found.push_back({folder /= step, unified});
    }
  }
  return found;
}

/// No quota is "max" in v2 and -1 in v1, and neither reads as a number.
std::optional<quota> quota_of(const machine& host, const cgroup& group) {
  auto words = split(host.text(group.quota_file()).value_or(""));
  if (!group.unified) words.push_back(host.text(group.folder + "/cpu.cfs_period_us").value_or(""));
  if (words.size() < 2) return std::nullopt;
  const std::uint64_t allowed_us = leading_number(words[0]).value_or(0);
  const std::uint64_t period_us = leading_number(words[1]).value_or(0);
  if (allowed_us == 0 || period_us == 0) return std::nullopt;
  return quota{group, static_cast<double>(allowed_us) / static_cast<double>(period_us), period_us};
}

std::uint64_t times_throttled(const machine& host, const cgroup& group) {
  const auto words = split(host.text(group.folder + "/cpu.stat").value_or(""), " \n");
  const auto name = std::ranges::find(words, "nr_throttled");
  return words.end() - name >= 2 ? leading_number(name[1]).value_or(0) : 0;
}

finding judge(const machine& host, const quota& tightest) {
  const double shards = std::max(std::floor(tightest.cpus), 1.0);
  const double whole = std::ceil(tightest.cpus);
  const std::string file = tightest.owner.quota_file();
  const std::string remark = "in a container, set its CPU limit from outside instead";
  finding found{
      "cpu_quota", severity::ok,
      fmt::format("the quota is {:g} CPU{}", tightest.cpus, tightest.cpus > 1 ? "s" : "")};
  if (const std::size_t allowed = host.allowed_cpus().size();
      allowed != 0 && tightest.cpus >= static_cast<double>(allowed)) {
    found.summary += ", enough for every allowed CPU";
  } else if (const auto throttled = times_throttled(host, tightest.owner);
             throttled != 0 && tightest.cpus >= 1) {
    found.level = severity::warning;
    found.summary += fmt::format(", and has paused this cgroup {}", counted(throttled, "time"));
    found.fixes = {write_as_root(tightest.owner.unified ? "max" : "-1", file, remark)};
  } else if (whole != tightest.cpus) {
    found.level = tightest.cpus < 1 ? severity::warning : severity::note;
    found.summary += tightest.cpus < 1 ? ", so a busy shard is paused in every period"
                                       : fmt::format(", of which shards use only {:g}", shards);
    const double whole_us = whole * static_cast<double>(tightest.period_us);
    found.fixes = {write_as_root(fmt::format("{:.0f}", whole_us), file, remark)};
  } else {
    found.summary += ", and a server starts that many shards";
  }
  return found;
}

}  // namespace

finding check_cpu_quota(const machine& host) {
  const auto groups = visible_groups(host);
  if (groups.empty()) return unreadable("cpu_quota", "this process's cgroups");
  std::optional<quota> tightest;
  for (const cgroup& group : groups) {
    const auto found = quota_of(host, group);
    if (found && (!tightest || found->cpus < tightest->cpus)) tightest = found;
  }
  if (!tightest) return {"cpu_quota", severity::ok, "none in the cgroups that can be seen"};
  return judge(host, *tightest);
}

}  // namespace doctor
