// Converts addresses to and from sockaddr.
#include "socket_address.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace pinshard::detail {

socket_address::socket_address(const address& from) noexcept {
  const auto store = [this](const auto& filled) {
    std::memcpy(&storage, &filled, sizeof filled);
    size = sizeof filled;
  };
  if (from.kind() == address::family::ipv4) {
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    v4.sin_port = htons(from.port());
    std::memcpy(&v4.sin_addr, from.host_bytes().data(), sizeof v4.sin_addr);
    store(v4);
  } else {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(from.port());
    v6.sin6_scope_id = from.zone();
    std::ranges::copy(from.host_bytes(), std::begin(v6.sin6_addr.s6_addr));
    store(v6);
  }
}

address socket_address::to_address() const noexcept {
  if (storage.ss_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &storage, sizeof v4);
    return address::ipv4(std::bit_cast<std::array<std::uint8_t, 4>>(v4.sin_addr),
                         ntohs(v4.sin_port));
  }
  sockaddr_in6 v6{};
  std::memcpy(&v6, &storage, sizeof v6);
  const auto host = std::bit_cast<std::array<std::uint8_t, 16>>(v6.sin6_addr);
  if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
    return address::ipv4({host[12], host[13], host[14], host[15]}, ntohs(v6.sin6_port));
  }
  return address::ipv6(host, ntohs(v6.sin6_port), v6.sin6_scope_id);
}

}  // namespace pinshard::detail
