// Judges the CPUs that shards would get: their cores, nodes, governors and isolation.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <map>

namespace doctor {
namespace {

// With fewer, setting a core aside for the rest of the system costs too large a share.
constexpr std::size_t min_cpus_to_isolate = 8;

std::string cpu_file(unsigned cpu, std::string_view name) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name);
}

std::string siblings_file(unsigned cpu) {
  return cpu_file(cpu, "topology/thread_siblings_list");
}

finding no_cpus(std::string_view check) {
  return unreadable(check, fmt::format("the allowed CPUs in {}", machine::status_file));
}

/// Unlike --cpus, this keeps the shards within a quota, and shows in the next examination.
fix use_only(const cpu_set& cpus, const std::string& purpose = "") {
  return {fmt::format("taskset --cpu-list --pid {} $$", cpu_list(cpus)),
          "in the shell that starts the server" + purpose};
}

/// With these drivers "powersave" follows the load. With any other it holds the lowest frequency.
bool scales_by_itself(const machine& host, unsigned cpu) {
  const auto driver = host.text(cpu_file(cpu, "cpufreq/scaling_driver"));
  return driver == "intel_pstate" || driver == "amd-pstate-epp";
}

}  // namespace

finding check_smt(const machine& host) {
  constexpr std::string_view check = "smt";
  const cpu_set allowed = host.allowed_cpus();
  if (allowed.empty()) return no_cpus(check);
  cpu_set one_of_each_core;
  for (const unsigned cpu : allowed) {
    const auto siblings = host.cpus(siblings_file(cpu));
    if (!siblings) return unreadable(check, siblings_file(cpu));
    if (in_both(*siblings, one_of_each_core).empty()) one_of_each_core.insert(cpu);
  }
  if (one_of_each_core == allowed) {
    return {check, severity::ok, fmt::format("no core is shared among {}", cpus_named(allowed))};
  }
  return {check,
          severity::note,
          fmt::format("{} share {}, so shards that compute slow each other", cpus_named(allowed),
                      counted(one_of_each_core.size(), "core")),
          {use_only(one_of_each_core, ", for steadier latency at some cost in throughput")}};
}

finding check_numa(const machine& host) {
  constexpr std::string_view check = "numa";
  const std::string folder = "/sys/devices/system/node";
  const cpu_set allowed = host.allowed_cpus();
  if (allowed.empty()) return no_cpus(check);
  std::map<std::uint64_t, cpu_set> nodes;
  for (const std::string& name : host.entries(folder)) {
    if (!name.starts_with("node")) continue;
    const auto node = leading_number(name.substr(4));
    const auto members = host.cpus(fmt::format("{}/{}/cpulist", folder, name));
    if (!node || !members) continue;
    if (cpu_set ours = in_both(*members, allowed); !ours.empty()) nodes[*node] = std::move(ours);
  }
  if (nodes.empty()) return unreadable(check, folder);
  auto best = nodes.begin();
  if (nodes.size() == 1) {
    return {check, severity::ok, fmt::format("every allowed CPU is on node {}", best->first)};
  }

  std::string remark = ", to keep it on one node";
  for (const nic& card : host.nics()) {
    const auto node = host.number(card.device + "/numa_node");
    if (!node || !nodes.contains(*node)) continue;
    best = nodes.find(*node);
    remark = ", to keep it on the node of " + card.name;
    break;
  }
  return {check,
          severity::note,
          fmt::format("the allowed CPUs are on {} nodes, so packets and stolen jobs cross between "
                      "them",
                      nodes.size()),
          {use_only(best->second, remark)}};
}

finding check_governor(const machine& host) {
  constexpr std::string_view check = "governor";
  const cpu_set allowed = host.allowed_cpus();
  if (allowed.empty()) return no_cpus(check);
  std::map<std::string, cpu_set> governed;
  bool held_down = false;
  for (const unsigned cpu : allowed) {
    const auto governor = host.text(cpu_file(cpu, "cpufreq/scaling_governor"));
    if (!governor) continue;
    governed[*governor].insert(cpu);
    held_down = held_down || (*governor == "powersave" && !scales_by_itself(host, cpu));
  }
  if (governed.empty()) {
    return {check, severity::unknown, "the CPUs show no governor, as in most virtual machines"};
  }
  std::vector<std::string> parts;
  parts.reserve(governed.size());
  for (const auto& [name, cpus] : governed) parts.push_back(name + " on " + cpus_named(cpus));
  const std::string summary = fmt::to_string(fmt::join(parts, ", "));
  if (governed.size() == 1 && governed.contains("performance")) {
    return {check, severity::ok, summary};
  }
  return {check,
          held_down ? severity::warning : severity::note,
          summary + (held_down ? ": powersave holds the lowest frequency"
                               : ": a shard that wakes may start slowly"),
          {{"echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"}}};
}

finding check_isolation(const machine& host) {
  constexpr std::string_view check = "isolated_cpus";
  const auto isolated = host.cpus(machine::isolated_file);
  if (!isolated) return unreadable(check, machine::isolated_file);
  const cpu_set allowed = host.allowed_cpus();
  if (allowed.empty()) return no_cpus(check);

  if (isolated->empty()) {
    const std::string summary = "none, so other processes may run on a shard's CPU";
    if (allowed.size() < min_cpus_to_isolate) return {check, severity::ok, summary};
    const cpu_set first_core = host.cpus(siblings_file(0)).value_or(cpu_set{0});
    return {
        check,
        severity::note,
        summary,
        {add_boot_parameter("isolated-cpus", "isolcpus=" + cpu_list(without(allowed, first_core)),
                            "if the machine is for this server alone; then reboot")}};
  }
  if (without(allowed, *isolated).empty()) {
    return {check, severity::ok, "every allowed CPU is isolated: " + cpu_list(allowed)};
  }
  // The scheduler keeps a process off isolated CPUs until it asks, and --cpus takes only allowed
  // ones.
  return {check,
          severity::note,
          fmt::format("{} set aside, but shards would run on {}", cpus_named(*isolated),
                      cpus_named(allowed)),
          {use_only(*isolated)}};
}

}  // namespace doctor
