// Judges what --stack dpdk needs: huge pages and a NIC of its own.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>

#include <map>

namespace doctor {
namespace {

constexpr auto pci_folder = "/sys/bus/pci/devices";
constexpr auto pages_folder = "/sys/kernel/mm/hugepages";

constexpr std::uint64_t mebibyte = 1U << 20U;
// DPDK's own tables, and a pool of packets for each shard.
constexpr std::uint64_t bytes_for_dpdk = 64 * mebibyte;
constexpr std::uint64_t bytes_for_each_shard = 20 * mebibyte;

struct pci_nic {
  std::string address;
  std::string driver;

  [[nodiscard]] std::string folder() const { return fmt::format("{}/{}", pci_folder, address); }

  [[nodiscard]] bool taken_from_linux() const {
    return driver == "vfio-pci" || driver == "uio_pci_generic" || driver == "igb_uio";
  }
  /// NVIDIA's keep their kernel driver.
  [[nodiscard]] bool usable() const {
    return taken_from_linux() || driver == "mlx5_core" || driver == "mlx4_core";
  }
};

std::vector<pci_nic> ethernet_devices(const machine& host) {
  std::vector<pci_nic> found;
  for (const std::string& address : host.entries(pci_folder)) {
    pci_nic device{address, {}};
    if (!host.text(device.folder() + "/class").value_or("").starts_with("0x0200")) continue;
    device.driver = host.link_name(device.folder() + "/driver");
    found.push_back(std::move(device));
  }
  return found;
}

/// Binding the NIC that carries a login would cut it, so this wants proof. An interface in another
/// network namespace cannot be seen, and may well be in use.
bool is_spare(const machine& host, const pci_nic& device) {
  if (device.driver.empty()) return true;
  std::vector<std::string> owners{device.folder()};
  for (const std::string& name : host.entries(device.folder())) {
    if (name.starts_with("virtio")) owners.push_back(device.folder() + "/" + name);
  }
  bool seen = false;
  for (const std::string& owner : owners) {
    for (const std::string& name : host.entries(owner + "/net")) {
      if (host.text(fmt::format("{}/net/{}/operstate", owner, name)) != "down") return false;
      seen = true;
    }
  }
  return seen;
}

finding offer(const machine& host, const pci_nic& spare) {
  finding found{"dpdk_devices", severity::note,
                fmt::format("none is bound; {} is not in use", spare.address)};
  if (!host.has(spare.folder() + "/iommu_group")) {
    found.summary += ", but vfio-pci needs the IOMMU, which is off";
    found.fixes.push_back(add_boot_parameter(
        "iommu", "intel_iommu=on", "on Intel; turn it on in the firmware too, and reboot"));
  }
  found.fixes.push_back({"sudo modprobe vfio-pci && sudo dpdk-devbind.py --bind vfio-pci " +
                             shell_word(spare.address),
                         "only for --stack dpdk: it takes the NIC from Linux"});
  return found;
}

}  // namespace

finding check_huge_pages(const machine& host, const trials& tried) {
  constexpr std::string_view check = "huge_pages";
  constexpr std::string_view prefix = "hugepages-";
  std::map<std::uint64_t, std::string> folder_by_size;
  std::uint64_t free_bytes = 0;
  for (const std::string& name : host.entries(pages_folder)) {
    if (!name.starts_with(prefix)) continue;
    const std::string folder = fmt::format("{}/{}", pages_folder, name);
    const std::uint64_t size = leading_number(name.substr(prefix.size())).value_or(0) << 10U;
    const auto unused = host.number(folder + "/free_hugepages");
    // ARM also has pages of 64 KiB, which are too small to be worth it.
    if (size < 2 * mebibyte || !unused) continue;
    folder_by_size[size] = folder;
    free_bytes += size * *unused;
  }
  if (folder_by_size.empty()) return unreadable(check, pages_folder);

  const std::uint64_t needed = bytes_for_dpdk + (bytes_for_each_shard * tried.best.shards);
  const std::string summary =
      free_bytes == 0 ? "none are free" : pinshard::format_size(free_bytes) + " are free";
  if (free_bytes >= needed) return {check, severity::ok, summary};
  const auto& [size, folder] = *folder_by_size.begin();
  const std::uint64_t more = (std::max(needed, 1024 * mebibyte) + size - 1) / size;
  const std::uint64_t pages = host.number(folder + "/nr_hugepages").value_or(0) + more;
  const bool wanted = std::ranges::any_of(ethernet_devices(host), &pci_nic::taken_from_linux);
  return {check,
          wanted ? severity::warning : severity::note,
          fmt::format("{}; only --stack dpdk needs them, about {}", summary,
                      pinshard::format_size(needed)),
          {write_as_root(std::to_string(pages), folder + "/nr_hugepages")}};
}

finding check_dpdk_devices(const machine& host) {
  constexpr std::string_view check = "dpdk_devices";
  if (host.entries(pci_folder).empty()) return unreadable(check, pci_folder);
  const auto devices = ethernet_devices(host);
  std::vector<std::string> usable;
  for (const pci_nic& device : devices) {
    if (device.usable()) usable.push_back(fmt::format("{} ({})", device.address, device.driver));
  }
  if (!usable.empty()) {
    return {check, severity::ok, fmt::format("--stack dpdk can use {}", fmt::join(usable, ", "))};
  }
  for (const pci_nic& device : devices) {
    if (is_spare(host, device)) return offer(host, device);
  }
  return {check, severity::ok,
          fmt::format("{}, so --stack dpdk has only virtual devices",
                      devices.empty() ? "there is no NIC on PCI" : "no NIC is known to be spare")};
}

}  // namespace doctor
