// Reads and writes ARP messages.
#include "ethernet.hpp"

namespace pinshard::detail::native {
namespace {

constexpr std::size_t arp_size = 28;
// Ethernet, IPv4, and the sizes of their addresses.
constexpr std::array<std::uint8_t, 6> arp_preamble{0, 1, 8, 0, 6, 4};
constexpr std::uint16_t arp_request = 1;
constexpr std::uint16_t arp_reply = 2;

}  // namespace

reading<arp_message> read_arp(bytes_view body) noexcept {
  if (body.size() < arp_size) return std::unexpected(shard_counter::malformed_packets);
  const auto operation = load<std::uint16_t>(&body[6]);
  if (std::memcmp(body.data(), arp_preamble.data(), arp_preamble.size()) != 0 ||
      (operation != arp_request && operation != arp_reply)) {
    return std::unexpected(shard_counter::unwanted_packets);
  }
  return arp_message{.is_request = operation == arp_request,
                     .sender_mac = load_mac(&body[8]),
                     .sender = load<ipv4>(&body[14]),
                     .target_mac = load_mac(&body[18]),
                     .target = load<ipv4>(&body[24])};
}

std::byte* write_arp(std::byte* to, const arp_message& message) noexcept {
  std::memcpy(to, arp_preamble.data(), arp_preamble.size());
  store<std::uint16_t>(to + 6, message.is_request ? arp_request : arp_reply);
  store_mac(to + 8, message.sender_mac);
  store<ipv4>(to + 14, message.sender);
  store_mac(to + 18, message.target_mac);
  store<ipv4>(to + 24, message.target);
  return to + arp_size;
}

}  // namespace pinshard::detail::native
