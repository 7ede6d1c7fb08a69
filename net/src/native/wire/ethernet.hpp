// The formats of Ethernet and of ARP (RFC 826).
#pragma once

#include "../device.hpp"
#include "big_endian.hpp"
#include "segment.hpp"

#include <pinshard/reactor/counters.hpp>

#include <expected>
#include <utility>

namespace pinshard::detail::native {

using bytes_view = std::span<const std::byte>;

/// What a reader gives: the contents, or the counter of the reason to drop the packet.
template <class T>
using reading = std::expected<T, shard_counter>;

inline constexpr std::size_t ethernet_header_size = 14;
inline constexpr mac_address broadcast_mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

/// Any other number is possible too.
enum class ether_type : std::uint16_t { ip = 0x0800, arp = 0x0806, ipv6 = 0x86dd };

struct ethernet_header {
  mac_address destination;
  mac_address source;
  ether_type type;
};

inline mac_address load_mac(const std::byte* from) noexcept {
  mac_address mac;
  std::memcpy(mac.data(), from, mac.size());
  return mac;
}

inline void store_mac(std::byte* to, const mac_address& mac) noexcept {
  std::memcpy(to, mac.data(), mac.size());
}

/// Reads a whole header where it lies. A copy is stored and loaded in pieces of different sizes,
/// which stalls the processor.
struct ethernet_view {
  const std::byte* at;

  [[nodiscard]] mac_address destination() const noexcept { return load_mac(at); }
  [[nodiscard]] mac_address source() const noexcept { return load_mac(at + 6); }
  [[nodiscard]] ether_type type() const noexcept {
    return static_cast<ether_type>(load<std::uint16_t>(at + 12));
  }
};

inline reading<ethernet_header> read_ethernet(bytes_view frame) noexcept {
  if (frame.size() < ethernet_header_size) return std::unexpected(shard_counter::malformed_packets);
  const ethernet_view header{frame.data()};
  return ethernet_header{header.destination(), header.source(), header.type()};
}

/// Each writer gives the end of what it wrote.
inline std::byte* write_ethernet(std::byte* to, const ethernet_header& header) noexcept {
  store_mac(to, header.destination);
  store_mac(to + 6, header.source);
  store<std::uint16_t>(to + 12, std::to_underlying(header.type));
  return to + ethernet_header_size;
}

struct arp_message {
  bool is_request = false;
  mac_address sender_mac{};
  ipv4 sender = 0;
  mac_address target_mac{};
  ipv4 target = 0;
};

reading<arp_message> read_arp(bytes_view body) noexcept;
std::byte* write_arp(std::byte* to, const arp_message& message) noexcept;

}  // namespace pinshard::detail::native
