// The checksums of a frame, worked out the slow way and with none of the stack's code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pinshard::fuzz {

/// RFC 1071. It is 0 over bytes that hold their own right checksum.
inline std::uint16_t plain_checksum(std::span<const std::byte> bytes, std::size_t sum = 0) {
  for (std::size_t at = 0; at != bytes.size(); ++at) {
    sum += std::to_integer<std::size_t>(bytes[at]) << (at % 2 == 0 ? 8U : 0U);
  }
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~sum);
}

/// Sets the length of an IPv4 packet, and those of its checksums that it is long enough to have.
inline void repair_packet(std::span<std::byte> packet) {
  const auto put = [](std::span<std::byte> bytes, std::size_t at, std::size_t number) {
    bytes[at] = static_cast<std::byte>(number >> 8U);
    bytes[at + 1] = static_cast<std::byte>(number);
  };
  const auto seal = [&](std::span<std::byte> bytes, std::size_t field, std::size_t sum = 0) {
    if (bytes.size() < field + 2) return;
    put(bytes, field, 0);
    put(bytes, field, plain_checksum(bytes, sum));
  };
  if (packet.size() < 20) return;
  put(packet, 2, packet.size());
  const std::size_t header_size = 4 * (std::to_integer<std::size_t>(packet[0]) & 0xfU);
  if (header_size > packet.size()) return;
  seal(packet.first(header_size), 10);

  const std::span<std::byte> payload = packet.subspan(header_size);
  constexpr std::size_t icmp = 1;
  constexpr std::size_t tcp = 6;
  const auto protocol = std::to_integer<std::size_t>(packet[9]);
  const std::size_t addresses = 0xffffU - plain_checksum(packet.subspan(12, 8));
  if (protocol == icmp) seal(payload, 2);
  if (protocol == tcp) seal(payload, 16, addresses + tcp + payload.size());
}

}  // namespace pinshard::fuzz
