// Reads the machine's cores, and shares them out.
#include "cpus.hpp"

#include "../common/refusal.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>
#include <span>

namespace tune {
namespace {

using namespace pinshard;
using cli::refusal;

/// The most that Linux can be built for, which one cpu_set_t does not hold.
constexpr unsigned max_cpus = 8192;
using cpu_mask = std::array<cpu_set_t, max_cpus / CPU_SETSIZE>;

unsigned first_sibling_of(unsigned cpu) {
  std::ifstream siblings(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  unsigned first = 0;
  return siblings >> first ? first : cpu;
}

bool has(const cpu_list& cpus, unsigned cpu) {
  return std::ranges::find(cpus, cpu) != cpus.end();
}

cpu_list cpus_of(std::span<const cpu_list> cores) {
  cpu_list cpus;
  for (const cpu_list& core : cores) cpus.insert(cpus.end(), core.begin(), core.end());
  std::ranges::sort(cpus);
  return cpus;
}

/// Whole cores if any are left, since siblings slow each other down.
cpu_list left_by(const cpu_list& taken, std::vector<cpu_list> cores) {
  const auto is_taken = [&](unsigned cpu) { return has(taken, cpu); };
  cpu_list rest = cpus_of(cores);
  std::erase_if(rest, is_taken);
  std::erase_if(cores, [&](const cpu_list& core) { return std::ranges::any_of(core, is_taken); });
  return cores.empty() ? rest : cpus_of(cores);
}

}  // namespace

bool cpu_split::overlaps() const {
  return std::ranges::find_first_of(server, load) != server.end();
}

result<std::vector<cpu_list>> allowed_cores() {
  cpu_mask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    return error::from_errno(errno, "asking for the allowed CPUs");
  }
  std::map<unsigned, cpu_list> by_core;
  for (unsigned cpu = 0; cpu < max_cpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) by_core[first_sibling_of(cpu)].push_back(cpu);
  }
  std::vector<cpu_list> cores;
  cores.reserve(by_core.size());
  for (const auto& [first, siblings] : by_core) cores.push_back(siblings);
  return cores;
}

result<cpu_split> split_cpus(const std::vector<cpu_list>& cores, cpu_split given) {
  const cpu_list allowed = cpus_of(cores);
  for (const unsigned cpu : cpus_of(std::array{given.server, given.load})) {
    if (!has(allowed, cpu)) {
      return refusal("CPU {} is not among those allowed here, which are {}", cpu, spell(allowed));
    }
  }
  if (given.server.empty() && given.load.empty()) {
    given.server = cores.size() == 1 ? cpu_list{allowed.front()}
                                     : cpus_of(std::span(cores).first(cores.size() / 2));
  }
  if (given.server.empty()) given.server = left_by(given.load, cores);
  if (given.load.empty()) given.load = left_by(given.server, cores);
  if (!given.server.empty() && !given.load.empty()) return given;
  return refusal(
      "no CPU is left for the {}, of the allowed {}: to share CPUs all the same, give both "
      "--server-cpus and --load-cpus",
      given.load.empty() ? "load" : "server", spell(allowed));
}

bool confine_to(const cpu_list& cpus) noexcept {
  cpu_mask mask{};
  for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

std::string spell(const cpu_list& cpus) {
  return fmt::to_string(fmt::join(cpus, ","));
}

}  // namespace tune
