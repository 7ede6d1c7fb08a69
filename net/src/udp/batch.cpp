// Calls recvmmsg and sendmmsg, and reads and writes the local address that goes with a datagram.
#include "batch.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

namespace pinshard::detail {
namespace {

template <class Contents>
Contents contents_of(cmsghdr& note) noexcept {
  Contents found{};
  std::memcpy(&found, CMSG_DATA(&note), sizeof found);
  return found;
}

/// The address from which an answer should come.
address destination_of(msghdr& message, const address& bound) {
  address found = bound;
  for (cmsghdr* note = CMSG_FIRSTHDR(&message); note != nullptr;
       note = CMSG_NXTHDR(&message, note)) {
    if (note->cmsg_level == IPPROTO_IP && note->cmsg_type == IP_PKTINFO) {
      // Unlike the header's own address, this is one of ours even for a broadcast.
      const in_addr ours = contents_of<in_pktinfo>(*note).ipi_spec_dst;
      return address::ipv4(std::bit_cast<std::array<std::uint8_t, 4>>(ours), bound.port());
    }
    if (note->cmsg_level != IPPROTO_IPV6 || note->cmsg_type != IPV6_PKTINFO) continue;
    const auto told = contents_of<in6_pktinfo>(*note);
    if (IN6_IS_ADDR_MULTICAST(&told.ipi6_addr)) continue;
    found = address::ipv6(std::bit_cast<std::array<std::uint8_t, 16>>(told.ipi6_addr), bound.port(),
                          IN6_IS_ADDR_LINKLOCAL(&told.ipi6_addr) ? told.ipi6_ifindex : 0);
  }
  return found;
}

template <class Contents>
void attach(msghdr& message, int level, int type, const Contents& contents) noexcept {
  auto* note = static_cast<cmsghdr*>(message.msg_control);
  note->cmsg_level = level;
  note->cmsg_type = type;
  note->cmsg_len = CMSG_LEN(sizeof contents);
  std::memcpy(CMSG_DATA(note), &contents, sizeof contents);
  message.msg_controllen = CMSG_SPACE(sizeof contents);
}

void set_source(msghdr& message, const address& local) noexcept {
  message.msg_controllen = 0;
  if (local.family() == address_family::ipv4) {
    in_pktinfo source{};
    std::memcpy(&source.ipi_spec_dst, local.host_bytes().data(), sizeof source.ipi_spec_dst);
    attach(message, IPPROTO_IP, IP_PKTINFO, source);
  } else if (local.family() == address_family::ipv6) {
    in6_pktinfo source{};
    std::memcpy(&source.ipi6_addr, local.host_bytes().data(), sizeof source.ipi6_addr);
    source.ipi6_ifindex = local.zone();
    attach(message, IPPROTO_IPV6, IPV6_PKTINFO, source);
  }
}

}  // namespace

msghdr& datagram_batch::prepare(std::size_t index, std::span<std::byte> bytes) noexcept {
  envelope& parts = envelopes_[index];
  parts.bytes = {.iov_base = bytes.data(), .iov_len = bytes.size()};
  msghdr& message = headers_[index].msg_hdr = {};
  message.msg_name = parts.peer.get();
  message.msg_namelen = sizeof parts.peer.storage;
  message.msg_iov = &parts.bytes;
  message.msg_iovlen = 1;
  message.msg_control = parts.control.data();
  message.msg_controllen = parts.control.size();
  return message;
}

int datagram_batch::receive(int socket, const address& local, std::deque<udp::datagram>& queue) {
  if (!landings_) landings_ = std::make_unique_for_overwrite<std::array<landing, max_received>>();
  for (std::size_t i = 0; i != max_received; ++i) prepare(i, (*landings_)[i]);
  const int count = recvmmsg(socket, headers_.data(), max_received, MSG_DONTWAIT, nullptr);
  if (count < 0) return -errno;
  for (std::size_t i = 0; i != static_cast<std::size_t>(count); ++i) {
    msghdr& message = headers_[i].msg_hdr;
    // IPv6 can carry 20 bytes more, which nobody could send on.
    if ((message.msg_flags & MSG_TRUNC) != 0) continue;
    envelopes_[i].peer.size = message.msg_namelen;
    queue.push_back({.data = buffer(std::span((*landings_)[i]).first(headers_[i].msg_len)),
                     .peer = envelopes_[i].peer.to_address(),
                     .local = destination_of(message, local)});
  }
  return count;
}

int datagram_batch::send(int socket, std::deque<udp::datagram>& queue) noexcept {
  const std::size_t count = std::min(queue.size(), max_sent);
  for (std::size_t i = 0; i != count; ++i) {
    udp::datagram& outgoing = queue[i];
    msghdr& message = prepare(i, outgoing.data.bytes());
    set_source(message, outgoing.local);
    if (outgoing.peer.family() == address_family::any) {
      message.msg_name = nullptr;
      message.msg_namelen = 0;
    } else {
      // Linux takes an IPv4 address as it is on a socket for both families.
      envelopes_[i].peer = socket_address(outgoing.peer);
      message.msg_namelen = envelopes_[i].peer.size;
    }
  }
  const int sent = sendmmsg(socket, headers_.data(), static_cast<unsigned>(count), MSG_DONTWAIT);
  return sent < 0 ? -errno : sent;
}

}  // namespace pinshard::detail
