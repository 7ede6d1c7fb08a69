// Chooses a port's configuration from what its driver says that it can do.
#pragma once

#include "open.hpp"

#include <rte_ethdev.h>

#include <cstddef>
#include <cstdint>

namespace pinshard::detail::native::dpdk {

/// Counts of packets, except for the room.
struct pool_plan {
  unsigned packets = 0;
  /// Of each thread that frees packets.
  unsigned cache = 0;
  unsigned max_lent = 0;
  std::uint16_t room_bytes = 0;
};

struct port_plan {
  rte_eth_conf configuration{};
  std::uint16_t receive_ring = 0;
  std::uint16_t send_ring = 0;
  pool_plan pool{};

  [[nodiscard]] bool uses_rss() const noexcept {
    return configuration.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS;
  }
  [[nodiscard]] bool fills_checksums() const noexcept { return configuration.txmode.offloads != 0; }
};

[[nodiscard]] bool is_tap(const rte_eth_dev_info& info) noexcept;

result<port_plan> plan_port(const rte_eth_dev_info& info, const port_settings& settings);

/// Enough for the pools and for DPDK's own needs.
[[nodiscard]] std::size_t megabytes_for(const port_settings& settings) noexcept;

}  // namespace pinshard::detail::native::dpdk
