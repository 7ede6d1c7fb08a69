// The native stack: pinshard's own TCP, on a DPDK device.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/native_limits.hpp>
#include <pinshard/sched/task.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace pinshard {

/// Where the native stack stands in its IPv4 network. A plain value, whose ports are all 0.
struct native_network {
  /// Reads "192.0.2.2/24", and leaves the gateway unset.
  static result<native_network> parse(std::string_view text);

  /// Whether `other` is a host of the subnet, and so not its first or its last address.
  [[nodiscard]] bool has_host(const address& other) const noexcept;

  address ip{};
  /// How many leading bits the subnet's addresses share: 1 to 31.
  unsigned prefix = 24;
  /// The router for peers beyond the subnet.
  std::optional<address> gateway{};
};

struct dpdk_options {
  static constexpr unsigned min_mtu = 576;
  static constexpr unsigned max_mtu = 9000;
  static constexpr unsigned min_packets = 256;
  static constexpr unsigned max_packets = 1U << 22U;

  /// For DPDK's EAL, divided at spaces. They must give exactly one port.
  std::string arguments{};
  native_network network{};
  unsigned mtu = 1500;
  /// The size of each shard's pool of packets.
  unsigned packets_per_shard = 8192;
  native_limits limits{};
};

/// Starts the native stack on every shard, until the runtime stops. It holds up the calling shard
/// for a moment, and cannot be cancelled. run_app() calls it for `--stack dpdk`.
task<> start_dpdk(dpdk_options options);

/// Nothing unless the native stack runs. Only on a shard.
[[nodiscard]] std::optional<native_network> running_native_network();

/// Makes the native stack answer for one more host of its subnet, which no other machine may have.
/// Each address is good for 64,512 connections to one peer, as tcp::options::source.
task<> add_native_address(address host);

}  // namespace pinshard
