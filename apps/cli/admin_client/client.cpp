// Sends one request to an admin port, and explains what went wrong.
#include "client.hpp"

#include "../common/owned_fd.hpp"
#include "reply.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace admin_client {
namespace {

using namespace pinshard;

/// A socket whose every wait ends at one deadline.
class exchange {
 public:
  exchange(deadline limit, const waiter& wait) : limit_(limit), wait_(&wait) {}

  /// A failure that comes later is reported by send().
  result<> begin_connecting(const address& server) {
    if (server.family() == address_family::unix_socket) {
      sockaddr_un peer{};
      peer.sun_family = AF_UNIX;
      std::ranges::copy(server.path(), std::begin(peer.sun_path));
      if (server.path().starts_with('@')) peer.sun_path[0] = '\0';
      return open(AF_UNIX, peer, offsetof(sockaddr_un, sun_path) + server.path().size());
    }
    const auto host = server.host_bytes();
    if (server.family() == address_family::ipv6) {
      sockaddr_in6 peer{};
      peer.sin6_family = AF_INET6;
      peer.sin6_port = htons(server.port());
      peer.sin6_scope_id = server.zone();
      std::ranges::copy(host, peer.sin6_addr.s6_addr);
      return open(AF_INET6, peer);
    }
    sockaddr_in peer{};
    peer.sin_family = AF_INET;
    peer.sin_port = htons(server.port());
    std::ranges::copy(host, reinterpret_cast<std::uint8_t*>(&peer.sin_addr));
    return open(AF_INET, peer);
  }

  result<> send(std::string_view rest) {
    while (!rest.empty()) {
      if (result<> ready = await(POLLOUT); !ready) return ready;
      const ssize_t sent = ::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return error::from_errno(errno);
      if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
    }
    return {};
  }

  /// Appends what has come. More was expected, so the end of the stream is an error.
  result<> receive(std::string& so_far) {
    if (result<> ready = await(POLLIN); !ready) return ready;
    std::array<char, 16'384> piece{};
    const ssize_t got = recv(socket_.number(), piece.data(), piece.size(), 0);
    if (got == 0) return errc::unexpected_end;
    if (got < 0 && errno != EAGAIN) return error::from_errno(errno);
    if (got > 0) so_far.append(piece.data(), static_cast<std::size_t>(got));
    return {};
  }

 private:
  template <class Peer>
  result<> open(int family, const Peer& peer, std::size_t size = sizeof(Peer)) {
    socket_ = cli::owned_fd(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket_) return error::from_errno(errno);
    const int outcome = connect(socket_.number(), reinterpret_cast<const sockaddr*>(&peer),
                                static_cast<socklen_t>(size));
    if (outcome != 0 && errno != EINPROGRESS) return error::from_errno(errno);
    return {};
  }

  result<> await(short events) {
    return (*wait_)({.fd = socket_.number(), .events = events, .revents = 0}, limit_);
  }

  deadline limit_;
  const waiter* wait_;
  cli::owned_fd socket_;
};

result<stats> ask(const address& server, deadline limit, const waiter& wait) {
  exchange peer(limit, wait);
  if (result<> begun = peer.begin_connecting(server); !begun) return begun.error();
  const std::string request =
      fmt::format("GET /stats HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n",
                  server.path().empty() ? server.to_string() : "localhost");
  if (result<> sent = peer.send(request); !sent) return sent.error();
  const auto body = receive_body([&](std::string& so_far) { return peer.receive(so_far); });
  if (!body) return body.error();
  return parse_stats(*body);
}

std::string explain(const error& failure, const std::string& server, duration timeout) {
  if (failure == errc::timed_out) {
    return fmt::format("{} did not answer within {}: is the server stopped, or behind a firewall?",
                       server, format_duration(timeout));
  }
  if (failure == errc::failed) {
    return fmt::format(
        "{} is not a pinshard admin port ({}): give the address that the server "
        "has as --admin",
        server, failure.message());
  }
  if (failure == errc::unexpected_end || failure == std::errc::connection_reset) {
    return fmt::format("{} closed the connection without a whole reply: is it an admin port?",
                       server);
  }
  if (failure == errc::unsupported) return fmt::format("{}: {}", server, failure.message());
  return fmt::format("cannot reach {} ({}): start the server with --admin, and give that address",
                     server, failure.message());
}

}  // namespace

result<> wait_for(pollfd wanted, deadline limit) {
  for (;;) {
    const duration left = std::max<duration>(limit - std::chrono::steady_clock::now(), 0ns);
    const timespec span{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
    const int ready = ppoll(&wanted, 1, &span, nullptr);
    if (ready > 0) return {};
    if (ready == 0) return errc::timed_out;
    if (errno != EINTR) return error::from_errno(errno);
  }
}

result<address> parse_address(std::string_view text) {
  if (text.starts_with("unix:")) return address::parse(text);
  std::string_view rest = text;
  if (rest.starts_with("http://")) rest.remove_prefix(std::strlen("http://"));
  if (rest.ends_with("/stats")) rest.remove_suffix(std::strlen("stats"));
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const bool bare_port = !rest.empty() && rest.find_first_not_of("0123456789") == rest.npos;
  if (!bare_port && (!rest.contains(':') || rest.contains('/'))) {
    return error(errc::invalid_argument,
                 fmt::format("{:?} is not an admin address: write PORT or HOST:PORT", text));
  }
  auto found = address::resolve_blocking(fmt::format("{}{}", bare_port ? ":" : "", rest));
  if (!found) return found;
  if (found->port() == 0) {
    return error(errc::invalid_argument,
                 "port 0 cannot be asked: the server's log says which port it picked");
  }
  return found->family() == address_family::any ? address::loopback(found->port()) : *found;
}

result<stats> fetch_stats(const address& server, duration timeout, const waiter& wait) {
  auto fetched = ask(server, std::chrono::steady_clock::now() + timeout, wait);
  if (fetched || fetched.error() == errc::cancelled) return fetched;
  return error(fetched.error().code(), explain(fetched.error(), server.to_string(), timeout));
}

}  // namespace admin_client
