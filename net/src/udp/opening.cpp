// Checks UDP options, and opens, binds and connects sockets.
#include "opening.hpp"

#include "../is_simulated.hpp"
#include "../socket_address.hpp"

#include <pinshard/net/log.hpp>

#include <netinet/in.h>

#include <cerrno>

namespace pinshard::detail {
namespace {

bool set_option(const descriptor& socket, int level, int name, int value = 1) noexcept {
  return setsockopt(socket.number(), level, name, &value, sizeof value) == 0;
}

result<> check(const address& where, const udp::options& settings) {
  if (is_simulated()) return error(errc::unsupported, "the simulator has no UDP");
  if (where.family() == address_family::unix_socket) {
    return error(errc::invalid_argument, "UDP needs a host and a port, and not a path");
  }
  for (const auto& bytes :
       {settings.kernel_receive_buffer, settings.kernel_send_buffer, settings.output_limit}) {
    if (bytes && (*bytes == 0 || *bytes > buffer::max_size)) {
      return error(
          errc::invalid_argument,
          "udp::options: output_limit and the kernel's buffers must be from 1 byte to 1 GiB");
    }
  }
  if (settings.max_handlers != 0) return {};
  return error(errc::invalid_argument, "udp::options: max_handlers must be at least 1");
}

result<descriptor> open_for(const address& where, const udp::options& settings) {
  if (result<> checked = check(where, settings); !checked) return checked.error();
  const bool ipv6 = where.family() != address_family::ipv4;
  descriptor made(socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP));
  if (!made) return error::from_errno(errno);
  const auto set_size = [&](int name, std::optional<std::size_t> bytes) {
    return !bytes || set_option(made, SOL_SOCKET, name, static_cast<int>(*bytes));
  };
  const bool only_ipv6 = where.family() == address_family::ipv6;
  if (set_size(SO_RCVBUF, settings.kernel_receive_buffer) &&
      set_size(SO_SNDBUF, settings.kernel_send_buffer) &&
      set_option(made, IPPROTO_IP, IP_PKTINFO) &&
      (!ipv6 || (set_option(made, IPPROTO_IPV6, IPV6_RECVPKTINFO) &&
                 set_option(made, IPPROTO_IPV6, IPV6_V6ONLY, only_ipv6 ? 1 : 0)))) {
    return made;
  }
  return error::from_errno(errno, "setting a socket's options");
}

error explain(const error& failure, const address& local) {
  std::string why = failure.message();
  if (failure == std::errc::address_in_use) {
    why = fmt::format("UDP port {} is in use: stop whatever holds it, or choose another",
                      local.port());
  } else if (failure == std::errc::permission_denied) {
    why = fmt::format("UDP port {} needs CAP_NET_BIND_SERVICE: choose one from 1024 up",
                      local.port());
  } else if (failure == std::errc::address_not_available) {
    why = fmt::format("the kernel has no such address: use :{} for every interface", local.port());
  }
  return {failure.code(), fmt::format("cannot listen on {}: {}", local, why)};
}

}  // namespace

result<descriptor> open_bound_udp(const address& local, const udp::options& settings, bool joins) {
  result<descriptor> made = open_for(local, settings);
  if (local.family() == address_family::any &&
      made.error() == std::errc::address_family_not_supported) {
    return open_bound_udp(address::ipv4({}, local.port()), settings, joins);
  }
  if (!made) return explain(made.error(), local);
  socket_address raw(local);
  if ((joins && !set_option(*made, SOL_SOCKET, SO_REUSEPORT)) ||
      bind(made->number(), raw.get(), raw.size) != 0) {
    return explain(error::from_errno(errno), local);
  }
  return made;
}

result<descriptor> open_connected_udp(const address& peer, const udp::options& settings) {
  const std::string doing = "connecting to " + peer.to_string();
  result<descriptor> made = open_for(peer, settings);
  if (!made) return made.error().during(doing);
  if (peer.family() == address_family::any || peer.port() == 0) {
    return error(errc::invalid_argument, "the address needs a host and a port").during(doing);
  }
  socket_address raw(peer);
  if (connect(made->number(), raw.get(), raw.size) == 0) return made;
  return error::from_errno(errno).during(doing);
}

result<> share_port(const descriptor& first) {
  if (set_option(first, SOL_SOCKET, SO_REUSEPORT)) return {};
  return error::from_errno(errno, "sharing a UDP port among the shards");
}

}  // namespace pinshard::detail
