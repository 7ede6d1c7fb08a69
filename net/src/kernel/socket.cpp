// Opens, configures and inspects sockets.
#include "socket.hpp"

#include "../socket_address.hpp"
#include "unix_socket.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::kernel {
namespace {

bool set_option(const descriptor& socket, int level, int name, std::int64_t value) noexcept {
  const auto narrowed = static_cast<int>(value);
  return os().setsockopt(socket.number(), level, name, &narrowed, sizeof narrowed) == 0;
}

bool set_buffer(const descriptor& socket, int name, std::optional<std::size_t> bytes) noexcept {
  return !bytes || set_option(socket, SOL_SOCKET, name, static_cast<std::int64_t>(*bytes));
}

bool set_keepalive(const descriptor& socket, std::optional<duration> silence) noexcept {
  if (!silence) return true;
  // Three probes over as long again, so a dead peer is found after about twice the time.
  return set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1) &&
         set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, *silence / 1s) &&
         set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, std::max<std::int64_t>(*silence / 3s, 1)) &&
         set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

int backlog_of(const tcp::options& settings) noexcept {
  return static_cast<int>(settings.backlog.value_or(tcp::options::default_backlog));
}

result<> apply(const descriptor& socket, const tcp::options& settings, bool is_tcp) {
  if ((is_tcp && settings.no_delay && !set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1)) ||
      (is_tcp && !set_keepalive(socket, settings.keepalive)) ||
      !set_buffer(socket, SO_RCVBUF, settings.kernel_receive_buffer) ||
      !set_buffer(socket, SO_SNDBUF, settings.kernel_send_buffer)) {
    return error::from_errno(errno, "setting a socket's options");
  }
  return {};
}

result<descriptor> open_socket(const address& like, const tcp::options& settings) {
  const int family = socket_address(like).storage.ss_family;
  descriptor made(os().socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made) return error::from_errno(errno, "opening a socket");
  if (result<> applied = apply(made, settings, family != AF_UNIX); !applied) return applied.error();
  return made;
}

/// 0 if it cannot be read.
int option_of(const descriptor& socket, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  os().getsockopt(socket.number(), SOL_SOCKET, name, &value, &size);
  return value;
}

bool is_unix(const descriptor& socket) noexcept {
  return option_of(socket, SO_DOMAIN) == AF_UNIX;
}

bool bind_to(const descriptor& socket, const address& local) noexcept {
  socket_address raw(local);
  return os().bind(socket.number(), raw.get(), raw.size) == 0;
}

std::uint32_t queue_size(const descriptor& socket, unsigned long queue) noexcept {
  int bytes = 0;
  return os().ioctl(socket.number(), queue, &bytes) == 0 ? static_cast<std::uint32_t>(bytes) : 0;
}

int get_own_name(int socket, sockaddr* name, socklen_t* size) noexcept {
  return os().getsockname(socket, name, size);
}

/// getpeername fails once a TCP peer has reset. The option still answers then, but only if it is
/// offered no more room than the address needs, and so would cut a Unix socket's name short.
int get_peer_name(int socket, sockaddr* name, socklen_t* size) noexcept {
  const socklen_t room = *size;
  const auto ask_option = [&](socklen_t offered) {
    *size = offered;
    return os().getsockopt(socket, SOL_SOCKET, SO_PEERNAME, name, size) == 0;
  };
  const bool answered = ask_option(sizeof(sockaddr_in6)) || ask_option(sizeof(sockaddr_in));
  if (answered && name->sa_family != AF_UNIX) return 0;
  // Only a Unix socket's name can be shorter than both.
  if (!answered && errno != EINVAL) return -1;
  *size = room;
  return getpeername(socket, name, size);
}

template <class Query>
result<address> ask_for_address(const descriptor& socket, Query query) {
  if (!socket) return error_while(errc::closed, "asking for a connection's address");
  socket_address raw;
  if (query(socket.number(), raw.get(), &raw.size) != 0) {
    return error::from_errno(errno, "asking for a connection's address");
  }
  return raw.to_address();
}

}  // namespace

result<descriptor> open_listening_socket(const address& local, const tcp::options& settings) {
  const bool both_families = local.family() == address_family::any;
  auto made = open_socket(local, settings);
  if (both_families && made.error() == std::errc::address_family_not_supported) {
    return open_listening_socket(address::ipv4({}, local.port()), settings);
  }
  if (!made) return made;
  remove_if_abandoned(local);
  // SO_REUSEADDR lets a restart pass the last run's TIME_WAIT sockets, but never a listener.
  if (!set_option(*made, SOL_SOCKET, SO_REUSEADDR, 1) ||
      ((both_families || local.family() == address_family::ipv6) &&
       !set_option(*made, IPPROTO_IPV6, IPV6_V6ONLY, both_families ? 0 : 1)) ||
      !bind_to(*made, local) || os().listen(made->number(), backlog_of(settings)) != 0) {
    return error::from_errno(errno);
  }
  return made;
}

result<descriptor> adopt_listening_socket(descriptor socket, const tcp::options& settings) {
  if (result<> applied = apply(socket, settings, !is_unix(socket)); !applied) {
    return applied.error();
  }
  if (os().listen(socket.number(), backlog_of(settings)) != 0) {
    return error::from_errno(errno);
  }
  return socket;
}

bool is_stream_listener(const descriptor& socket) noexcept {
  const bool is_stream = is_unix(socket) ? option_of(socket, SO_TYPE) == SOCK_STREAM
                                         : option_of(socket, SO_PROTOCOL) == IPPROTO_TCP;
  return is_stream && option_of(socket, SO_ACCEPTCONN) != 0;
}

descriptor accept_if_waiting(const descriptor& listener) noexcept {
  int on = 1;
  if (os().ioctl(listener.number(), FIONBIO, &on) != 0) return {};
  return descriptor(os().accept(listener.number()));
}

result<descriptor> open_socket_to(const address& peer, const tcp::options& settings) {
  if (settings.source && settings.source->family() != peer.family()) {
    return error(errc::invalid_argument, "the source address " + settings.source->to_string() +
                                             " is not of the peer's IP version");
  }
  auto made = open_socket(peer, settings);
  if (!made || !settings.source) return made;
  // Leaving the port to connect() lets one port serve many peers.
  const bool has_port = peer.family() != address_family::unix_socket;
  if ((has_port && !set_option(*made, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)) ||
      !bind_to(*made, *settings.source)) {
    return error::from_errno(errno).during("binding to " + settings.source->to_string());
  }
  return made;
}

result<address> local_address_of(const descriptor& socket) {
  return ask_for_address(socket, get_own_name);
}

result<address> peer_address_of(const descriptor& socket) {
  return ask_for_address(socket, get_peer_name);
}

result<> set_no_delay(const descriptor& socket, bool on) {
  if (!socket) return error_while(errc::closed, "setting no_delay");
  if (set_option(socket, IPPROTO_TCP, TCP_NODELAY, on ? 1 : 0)) return {};
  if (errno == EOPNOTSUPP) return {};  // a Unix socket, which never delays
  return error::from_errno(errno, "setting no_delay");
}

std::uint32_t unacknowledged_bytes(const descriptor& socket) noexcept {
  return queue_size(socket, SIOCOUTQ);
}

std::uint32_t unread_bytes(const descriptor& socket) noexcept {
  return queue_size(socket, SIOCINQ);
}

int take_error(const descriptor& socket) noexcept {
  return option_of(socket, SO_ERROR);
}

// Not through the ring, where shutting down starts a kernel worker thread.
int end_output(const descriptor& socket) noexcept {
  if (os().shutdown(socket.number(), SHUT_WR) == 0) return 0;
  // The socket was connected, so this means that a reset has come since.
  return errno == ENOTCONN ? ECONNRESET : errno;
}

void reset_on_close(const descriptor& socket) noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  os().setsockopt(socket.number(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void stop_listening(const descriptor& socket) noexcept {
  os().shutdown(socket.number(), SHUT_RD);
}

}  // namespace pinshard::detail::kernel
