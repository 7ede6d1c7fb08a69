// Moves many datagrams between a queue and the kernel in one system call.
#pragma once

#include "../socket_address.hpp"

#include <pinshard/net/udp/datagram.hpp>

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <deque>
#include <memory>

namespace pinshard::detail {

/// Scratch space, which all the sockets of a shard share since nothing stays in it between calls.
class datagram_batch {
 public:
  static constexpr std::size_t max_received = 32;
  /// The kernel's own limit for one call.
  static constexpr std::size_t max_sent = 1024;

  /// Adds to `queue` those that are not too large. Gives how many came, or a negated errno.
  int receive(int socket, const address& local, std::deque<udp::datagram>& queue);
  /// Sends from the front and removes nothing. Gives how many left, or the first one's negated
  /// errno.
  int send(int socket, std::deque<udp::datagram>& queue) noexcept;

 private:
  /// What a message's header points to.
  struct envelope {
    socket_address peer;
    iovec bytes{};
    /// A socket for both families tells of an IPv4 datagram's destination in both forms.
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(in6_pktinfo)) +
                                               CMSG_SPACE(sizeof(in_pktinfo))> control{};
  };
  using landing = std::array<std::byte, udp::datagram::max_size>;

  msghdr& prepare(std::size_t index, std::span<std::byte> bytes) noexcept;

  std::array<mmsghdr, max_sent> headers_{};
  std::array<envelope, max_sent> envelopes_{};
  /// Never cleared, so only the pages that datagrams have reached take memory.
  std::unique_ptr<std::array<landing, max_received>> landings_;
};

}  // namespace pinshard::detail
