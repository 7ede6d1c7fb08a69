// Reads and writes IPv4 headers and ICMP messages.
#include "ip.hpp"

#include "checksum.hpp"

#include <cerrno>
#include <utility>

namespace pinshard::detail::native {
namespace {

constexpr std::uint16_t dont_fragment = 0x4000;
constexpr std::uint16_t more_fragments_and_offset = 0x3fff;
constexpr std::uint8_t time_to_live = 64;

constexpr std::size_t icmp_header_size = 8;
constexpr std::size_t quoted_tcp_size = 8;
enum class icmp_type : std::uint8_t { echo_reply = 0, unreachable = 3, echo = 8 };
enum class unreachable : std::uint8_t { network = 0, protocol = 2, port = 3, too_large = 4 };

/// 0 unless `packet` begins with a whole header of version 4.
std::size_t header_size_of(bytes_view packet) noexcept {
  if (packet.size() < ip_header_size) return 0;
  const auto first = load<std::uint8_t>(packet.data());
  const std::size_t size = std::size_t{4} * (first & 0xfU);
  return (first >> 4U) == 4 && size >= ip_header_size && size <= packet.size() ? size : 0;
}

ip_header fields_of(bytes_view header) noexcept {
  return {.source = load<ipv4>(&header[12]),
          .destination = load<ipv4>(&header[16]),
          .protocol = static_cast<ip_protocol>(header[9])};
}

int errno_of(unreachable code) noexcept {
  switch (code) {
    case unreachable::network:
      return ENETUNREACH;
    case unreachable::protocol:
    case unreachable::port:
      return ECONNREFUSED;
    case unreachable::too_large:
      return EMSGSIZE;
  }
  return EHOSTUNREACH;
}

reading<icmp_message> read_failure(bytes_view message) noexcept {
  const bytes_view quoted = message.subspan(icmp_header_size);
  const std::size_t header_size = header_size_of(quoted);
  if (header_size == 0 || quoted.size() < header_size + quoted_tcp_size) {
    return std::unexpected(shard_counter::malformed_packets);
  }
  const ip_header ours = fields_of(quoted);
  if (ours.protocol != ip_protocol::tcp) return std::unexpected(shard_counter::unwanted_packets);
  const std::byte* tcp = &quoted[header_size];
  return delivery_failure{.path = {.local = ours.source,
                                   .remote = ours.destination,
                                   .local_port = load<std::uint16_t>(tcp),
                                   .remote_port = load<std::uint16_t>(tcp + 2)},
                          .number = {load<std::uint32_t>(tcp + 4)},
                          .cause = errno_of(static_cast<unreachable>(message[1])),
                          .mtu = load<std::uint16_t>(&message[6])};
}

}  // namespace

reading<ip_packet> read_ip(bytes_view body, bool checksum_offloaded) noexcept {
  const std::size_t header_size = header_size_of(body);
  if (header_size == 0) return std::unexpected(shard_counter::malformed_packets);
  if (!checksum_offloaded && !checksum().add(body.first(header_size)).holds()) {
    return std::unexpected(shard_counter::bad_checksums);
  }
  const std::size_t size = load<std::uint16_t>(&body[2]);
  if (size < header_size || size > body.size())
    return std::unexpected(shard_counter::malformed_packets);
  if ((load<std::uint16_t>(&body[6]) & more_fragments_and_offset) != 0) {
    return std::unexpected(shard_counter::ip_fragments);
  }
  return ip_packet{fields_of(body), body.subspan(header_size, size - header_size)};
}

// The identification stays 0, which RFC 6864 allows in a packet that cannot be fragmented.
std::byte* write_ip(std::byte* to, const ip_header& header, std::size_t payload_size,
                    bool checksum_offloaded) noexcept {
  const auto size = static_cast<std::uint32_t>(ip_header_size + payload_size);
  std::array<std::uint32_t, ip_header_size / 4> words{
      0x4500'0000U | size, dont_fragment,
      (std::uint32_t{time_to_live} << 24U) |
          (std::uint32_t{std::to_underlying(header.protocol)} << 16U),
      header.source, header.destination};
  if (!checksum_offloaded) {
    checksum sum;
    for (const std::uint32_t word : words) sum.add(word);
    words[2] |= sum.field();
  }
  for (const std::uint32_t word : words) store<std::uint32_t>(std::exchange(to, to + 4), word);
  return to;
}

reading<icmp_message> read_icmp(bytes_view message) noexcept {
  if (message.size() < icmp_header_size) return std::unexpected(shard_counter::malformed_packets);
  if (!checksum().add(message).holds()) return std::unexpected(shard_counter::bad_checksums);
  const auto type = static_cast<icmp_type>(message[0]);
  if (type == icmp_type::echo) return echo_request{message};
  if (type == icmp_type::unreachable) return read_failure(message);
  return std::unexpected(shard_counter::unwanted_packets);
}

std::byte* write_echo_reply(std::byte* to, const echo_request& asked) noexcept {
  const std::size_t size = asked.message.size();
  std::memcpy(to, asked.message.data(), size);
  store<std::uint32_t>(to, std::uint32_t{std::to_underlying(icmp_type::echo_reply)} << 24U);
  store<std::uint16_t>(to + 2, checksum().add({to, size}).field());
  return to + size;
}

}  // namespace pinshard::detail::native
