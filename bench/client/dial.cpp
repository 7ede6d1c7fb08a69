// Opens the burst client's sockets.
#include "dial.hpp"

#include "../peers/bare.hpp"
#include "script.hpp"
#include "tls_link.hpp"

#include <unistd.h>

#include <array>

namespace burst {

int open_socket() {
  const int fd = bare::open_no_delay_socket();
  const linger reset{.l_onoff = 1, .l_linger = 0};
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
  return fd;
}

int connect_to(const sockaddr_in& server) {
  const int fd = open_socket();
  const timeval limit{.tv_sec = stall_limit.count(), .tv_usec = 0};
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit), "SO_SNDTIMEO");
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "SO_RCVTIMEO");
  bare::check_errno(connect(fd, reinterpret_cast<const sockaddr*>(&server), sizeof server),
                    "cannot connect");
  return fd;
}

std::string sample_plaintext_reply(const sockaddr_in& server, bool tls) {
  constexpr std::size_t longest_reply = std::size_t{64} * 1024;
  const int fd = connect_to(server);
  const auto link = tls ? std::make_unique<tls_link>(fd) : nullptr;
  const std::string_view request =
      link ? link->seal(script::plaintext_request) : script::plaintext_request;
  bare::check_errno(static_cast<int>(send(fd, request.data(), request.size(), MSG_NOSIGNAL)),
                    "send");
  std::string reply;
  std::array<char, 1024> piece{};
  while (!reply.ends_with(script::plaintext_ending) && reply.size() < longest_reply) {
    const ssize_t size = recv(fd, piece.data(), piece.size(), 0);
    if (size <= 0) break;
    const std::string_view received(piece.data(), static_cast<std::size_t>(size));
    reply += link ? link->open(received) : received;
  }
  close(fd);
  return reply;
}

}  // namespace burst
