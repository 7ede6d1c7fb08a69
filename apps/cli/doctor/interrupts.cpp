// Finds which CPUs take each NIC's interrupts, and so do the kernel's work on its packets.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

namespace doctor {
namespace {

constexpr std::string_view interrupts_check = "interrupts";

/// The CPUs of each interrupt, by its number.
using affinities = std::map<std::uint64_t, cpu_set>;

/// Not if it has no handler, or one that its driver has named for something else.
bool receives_packets(const machine& host, std::uint64_t irq) {
  constexpr std::array words{"config", "async", "ctrl", "mgmnt", "misc", "-output."};
  const std::string name = host.text(fmt::format("/sys/kernel/irq/{}/actions", irq)).value_or("?");
  return !name.empty() &&
         std::ranges::none_of(words, [&](const char* word) { return name.contains(word); });
}

affinities interrupts_of(const machine& host, const nic& card) {
  auto names = host.entries(card.device + "/msi_irqs");
  if (names.empty()) names.push_back(host.text(card.device + "/irq").value_or(""));
  affinities found;
  for (const std::string& name : names) {
    const std::uint64_t irq = leading_number(name).value_or(0);
    if (irq == 0 || !receives_packets(host, irq)) continue;
    // The first says where the kernel really sends it, but some controllers leave that empty.
    for (const char* file : {"effective_affinity_list", "smp_affinity_list"}) {
      const auto cpus = host.cpus(fmt::format("/proc/irq/{}/{}", irq, file));
      if (cpus && !cpus->empty()) found.emplace(irq, *cpus);
    }
  }
  return found;
}

/// In hexadecimal, with a comma after each 32 bits.
std::string cpu_mask(const cpu_set& cpus) {
  std::vector<std::uint32_t> words((*cpus.rbegin() / 32) + 1);
  for (const unsigned cpu : cpus) words[words.size() - 1 - (cpu / 32)] |= 1U << (cpu % 32);
  return fmt::format("{:x}", fmt::join(words, ","));
}

fix deal_out(const affinities& interrupts, const cpu_set& cpus) {
  std::string pairs;
  auto next = cpus.begin();
  for (const auto& [irq, present] : interrupts) {
    pairs += fmt::format(" {}:{}", irq, *next);
    if (++next == cpus.end()) next = cpus.begin();
  }
  return {"for pair in" + pairs +
              "; do echo ${pair#*:} | sudo tee /proc/irq/${pair%:*}/smp_affinity_list; done",
          "irqbalance, if it runs, may move them again"};
}

std::vector<fix> spread_one_queue(const nic& card, const cpu_set& cpus) {
  const std::string name = shell_word(card.name);
  return {{fmt::format("sudo ethtool -L {} combined {}", name, cpus.size()),
           "if ethtool -l shows that it can have so many queues"},
          write_as_root(cpu_mask(cpus), card.folder + "/queues/rx-0/rps_cpus",
                        "or else, to spread packets in software")};
}

finding judge(const machine& host, const nic& card) {
  const affinities interrupts = interrupts_of(host, card);
  if (interrupts.empty())
    return unreadable(interrupts_check, "where the interrupts go for " + card.name);
  cpu_set taking;
  for (const auto& [irq, cpus] : interrupts) taking.insert(cpus.begin(), cpus.end());
  const auto queues = static_cast<std::uint64_t>(
      std::ranges::count_if(host.entries(card.folder + "/queues"),
                            [](const std::string& name) { return name.starts_with("rx-"); }));
  const std::string summary = fmt::format("{} has {}, and interrupts {}", card.name,
                                          counted(queues, "receive queue"), cpus_named(taking));

  const cpu_set isolated = host.cpus(machine::isolated_file).value_or(cpu_set());
  const cpu_set ordinary = without(host.cpus(machine::online_file).value_or(taking), isolated);
  const cpu_set near =
      in_both(host.cpus(card.device + "/local_cpulist").value_or(ordinary), ordinary);
  const cpu_set& best = near.empty() ? ordinary : near;
  if (best.empty()) return {interrupts_check, severity::ok, summary};

  const auto misplaced = [&](severity level, std::string_view why) {
    return finding{
        interrupts_check, level, fmt::format("{}: {}", summary, why), {deal_out(interrupts, best)}};
  };
  if (!in_both(taking, isolated).empty()) {
    return misplaced(severity::note, "that disturbs isolated CPUs");
  }
  if (in_both(taking, best).empty()) {
    return misplaced(severity::warning, "that is not the NIC's NUMA node");
  }
  if (best.size() == 1) return {interrupts_check, severity::ok, summary};
  if (queues > 1 && interrupts.size() > 1 && taking.size() == 1) {
    return misplaced(severity::warning, "one CPU takes every packet");
  }
  const std::string steering = host.text(card.folder + "/queues/rx-0/rps_cpus").value_or("0");
  if (queues == 1 && steering.find_first_not_of("0,") == std::string::npos) {
    return {interrupts_check, severity::note,
            summary + ": one CPU takes every packet that comes in", spread_one_queue(card, best)};
  }
  return {interrupts_check, severity::ok, summary};
}

}  // namespace

findings check_interrupts(const machine& host) {
  findings found;
  for (const nic& card : host.nics()) found.push_back(judge(host, card));
  if (found.empty()) {
    found.push_back(
        {interrupts_check, severity::unknown, "no NIC that is up can be seen, as in a container"});
  }
  return found;
}

}  // namespace doctor
