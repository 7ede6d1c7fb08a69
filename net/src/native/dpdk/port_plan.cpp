// Chooses a port's configuration from what its driver says that it can do.
#include "port_plan.hpp"

#include "../rss.hpp"

#include <pinshard/net/native.hpp>

#include <fmt/core.h>
#include <rte_eal.h>

#include <algorithm>
#include <array>
#include <bit>

namespace pinshard::detail::native::dpdk {
namespace {

constexpr unsigned largest_ring = 1024;
constexpr unsigned largest_cache = 256;

constexpr std::uint64_t receive_checksums =
    RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_TCP_CKSUM;
constexpr std::uint64_t send_checksums =
    RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM;

/// As long as any key can be. Drivers keep the pointer, and read it when the port starts.
constinit std::array<std::uint8_t, UINT8_MAX> rss_key = [] {
  std::array<std::uint8_t, UINT8_MAX> key{};
  for (std::size_t i = 0; i != key.size(); ++i) key[i] = rss_key_pattern[i % 2];
  return key;
}();

/// A frame must fit in one piece, with two VLAN tags, on NICs that count their room in whole KiB.
std::uint16_t room_for(std::uint16_t mtu) noexcept {
  const unsigned longest = mtu + RTE_ETHER_HDR_LEN + (2U * RTE_VLAN_HLEN) + RTE_ETHER_CRC_LEN;
  const unsigned rounded = (longest + 1023) / 1024 * 1024;
  return static_cast<std::uint16_t>(RTE_PKTMBUF_HEADROOM +
                                    std::max<unsigned>(rounded, RTE_MBUF_DEFAULT_DATAROOM));
}

std::uint16_t ring_within(const rte_eth_desc_lim& limits, unsigned packets) noexcept {
  unsigned size = std::min(std::bit_floor(packets / 4), largest_ring);
  if (limits.nb_align != 0) size = (size + limits.nb_align - 1) / limits.nb_align * limits.nb_align;
  if (limits.nb_max != 0) size = std::min<unsigned>(size, limits.nb_max);
  return static_cast<std::uint16_t>(std::max<unsigned>(size, limits.nb_min));
}

result<> check_limits(const rte_eth_dev_info& info, const port_settings& settings) {
  unsigned pairs = std::min(info.max_rx_queues, info.max_tx_queues);
  // It claims more, but when it starts it puts the descriptors of all its queues into one message,
  // and overruns its stack if they do not fit.
  if (is_tap(info)) pairs = std::min<unsigned>(pairs, RTE_MP_MAX_FD_NUM / 2);
  if (pairs < settings.queues) {
    return error(
        errc::failed,
        fmt::format("DPDK's {} has queues for {} of the {} shards: run fewer with --shards, "
                    "or give the device more queues",
                    info.driver_name, pairs, settings.queues));
  }
  // Many drivers state only the longest frame.
  const unsigned most =
      std::min<unsigned>(info.max_mtu, info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
  const unsigned least = std::max<unsigned>(info.min_mtu, dpdk_options::min_mtu);
  if (settings.mtu < least || settings.mtu > most) {
    return error(errc::failed, fmt::format("DPDK's {} cannot have an MTU of {}: choose {} to {}",
                                           info.driver_name, settings.mtu, least, most));
  }
  return {};
}

void choose_offloads(const rte_eth_dev_info& info, unsigned queues, rte_eth_conf& chosen) noexcept {
  // It sums in software, after parsing and copying the headers, and its RSS takes no key or table.
  if (is_tap(info)) return;
  if ((info.rx_offload_capa & receive_checksums) == receive_checksums) {
    chosen.rxmode.offloads = receive_checksums;
  }
  // Not MBUF_FAST_FREE, since a queue may send a frame from another's pool.
  if ((info.tx_offload_capa & send_checksums) == send_checksums) {
    chosen.txmode.offloads = send_checksums;
  }
  if (queues > 1 && (info.flow_type_rss_offloads & RTE_ETH_RSS_NONFRAG_IPV4_TCP) != 0) {
    constexpr std::uint8_t usual_key_size = 40;
    chosen.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    rte_eth_rss_conf& rss = chosen.rx_adv_conf.rss_conf;
    rss.rss_key = rss_key.data();
    rss.rss_key_len = info.hash_key_size != 0 ? info.hash_key_size : usual_key_size;
    rss.rss_hf = RTE_ETH_RSS_NONFRAG_IPV4_TCP;
  }
}

}  // namespace

bool is_tap(const rte_eth_dev_info& info) noexcept {
  return std::string_view(info.driver_name) == "net_tap";
}

result<port_plan> plan_port(const rte_eth_dev_info& info, const port_settings& settings) {
  if (result<> fits = check_limits(info, settings); !fits) return fits.error();

  port_plan plan;
  plan.configuration.rxmode.mtu = settings.mtu;
  choose_offloads(info, settings.queues, plan.configuration);

  const unsigned packets = settings.packets_per_queue;
  plan.receive_ring = ring_within(info.rx_desc_lim, packets);
  plan.send_ring = ring_within(info.tx_desc_lim, packets);
  // Every shard may free this pool's packets, into a cache that holds up to 1.5 times its size.
  const unsigned cache = std::min(packets / 8 / settings.queues, largest_cache);
  const unsigned tied_up = plan.receive_ring + plan.send_ring + (settings.queues * cache * 3 / 2);
  if (packets < tied_up + device_queue::largest_burst) {
    const unsigned enough = std::max(2U * (plan.receive_ring + plan.send_ring), 256U);
    return error(errc::failed,
                 fmt::format("{} packets for each shard cannot fill the rings of DPDK's {}: give "
                             "it at least {}",
                             packets, info.driver_name, enough));
  }
  plan.pool = {.packets = packets,
               .cache = cache,
               .max_lent = (packets - tied_up) / 4,
               .room_bytes = room_for(settings.mtu)};
  return plan;
}

std::size_t megabytes_for(const port_settings& settings) noexcept {
  constexpr std::size_t headers = 512;
  constexpr std::size_t dpdks_own = 32;
  const std::size_t packets = std::size_t{settings.queues} * settings.packets_per_queue;
  // A packet that fits in a page is not laid across two, which wastes the rest of the page.
  const std::size_t each = std::max<std::size_t>(room_for(settings.mtu), 4096) + headers;
  return dpdks_own + ((packets * each) >> 20U);
}

}  // namespace pinshard::detail::native::dpdk
