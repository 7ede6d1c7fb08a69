// Checks the readers of Ethernet, ARP, IPv4, ICMP and TCP, against their writers.
#include "../check.hpp"
#include "../input.hpp"
#include "native/wire/checksum.hpp"
#include "native/wire/tcp.hpp"
#include "plain_checksums.hpp"

#include <tuple>

namespace pinshard::fuzz {
namespace {

using namespace detail::native;
using byte_list = std::vector<std::byte>;

void verify_arp(bytes_view body) {
  const reading<arp_message> message = read_arp(body);
  if (!message) return;
  byte_list written(body.size());
  const bytes_view used(written.data(), write_arp(written.data(), *message));
  verify(std::ranges::equal(used, body.first(used.size())), "ARP is written as it was read");
}

void verify_icmp(bytes_view bytes) {
  const reading<icmp_message> message = read_icmp(bytes);
  if (!message) return;
  verify(plain_checksum(bytes) == 0, "ICMP with a wrong checksum is refused");
  const auto* request = std::get_if<echo_request>(&*message);
  if (request == nullptr) return;
  byte_list reply(bytes.size());
  write_echo_reply(reply.data(), *request);
  verify(plain_checksum(reply) == 0 &&
             std::ranges::equal(bytes_view(reply).subspan(4), bytes.subspan(4)),
         "an echo is what was sent");
}

auto fields_of(const segment& header) {
  const timestamps stamps = header.stamps.value_or(timestamps());
  const syn_options offer = header.has(segment::syn) ? header.offer : syn_options();
  return std::tuple(header.number, header.acknowledges, header.window, header.flags,
                    header.stamps.has_value(), stamps.value, stamps.echo, offer.mss,
                    offer.window_scale, offer.sack_permitted);
}

void verify_tcp(const ip_packet& packet, bool offloaded) {
  reading<segment> read = read_tcp(packet, offloaded);
  if (!read) return;
  verify(lies_within(read->payload, packet.payload.subspan(tcp_header_size)) &&
             read->sack_count <= read->sack_blocks.size(),
         "a segment is within its packet");

  // Our padding leaves less room for blocks than a peer's may.
  read->sack_count = std::min<std::uint8_t>(read->sack_count, read->has(segment::syn) ? 1 : 3);
  byte_list written(60);
  written.resize(static_cast<std::size_t>(write_tcp(written.data(), *read) - written.data()));
  written.insert(written.end(), read->payload.begin(), read->payload.end());
  seal_tcp(written, read->path, false);
  const auto again =
      read_tcp({{packet.destination, packet.source, packet.protocol}, written}, false);
  verify(again && fields_of(*again) == fields_of(*read) &&
             again->path.local_port == read->path.remote_port &&
             std::ranges::equal(again->sacks(), read->sacks()) &&
             std::ranges::equal(again->payload, read->payload),
         "a segment reads back as it is written");
}

void verify_ip(bytes_view body, bool offloaded) {
  const reading<ip_packet> packet = read_ip(body, offloaded);
  if (!packet) return;
  verify(lies_within(packet->payload, body.subspan(ip_header_size)),
         "a packet is within its frame");
  verify(offloaded || plain_checksum({body.data(), packet->payload.data()}) == 0,
         "IP with a wrong checksum is refused");
  if (packet->protocol == ip_protocol::icmp) verify_icmp(packet->payload);
  if (packet->protocol == ip_protocol::tcp) verify_tcp(*packet, offloaded);
}

/// For a packet whose checksums are right.
void verify_tcp_checksum(std::span<std::byte> body) {
  const reading<ip_packet> packet = read_ip(body, true);
  if (!packet || packet->protocol != ip_protocol::tcp || !read_tcp(*packet, true)) return;
  verify(read_ip(body, false) && read_tcp(*packet, false), "right checksums are accepted");
  body.back() ^= std::byte{1};
  verify(!read_tcp(*packet, false), "TCP with a flipped bit is refused");
}

/// One frame.
void check_wire_formats(std::string_view input) {
  const bytes_view frame = bytes_of(input);
  verify(checksum().add(frame).field() == plain_checksum(frame), "the quick checksum is right");
  const flow guessed = guess_flow(frame);
  const reading<ethernet_header> link = read_ethernet(frame);
  if (!link) return;
  const bytes_view body = frame.subspan(ethernet_header_size);
  if (link->type == ether_type::arp) verify_arp(body);
  if (link->type != ether_type::ip) return;

  verify_ip(body, false);
  verify_ip(body, true);
  byte_list repaired(body.begin(), body.end());
  repair_packet(repaired);
  verify_ip(repaired, false);
  verify_tcp_checksum(repaired);

  const reading<ip_packet> packet = read_ip(body, true);
  if (!packet || packet->payload.data() != body.data() + ip_header_size) return;
  const reading<segment> read = read_tcp(*packet, true);
  verify(!read || read->path == guessed, "the guess at a flow is right without IP options");
}

const registration wire_formats("wire-formats", check_wire_formats);

}  // namespace
}  // namespace pinshard::fuzz
