// Converts between the public addresses and the native stack's.
#pragma once

#include "../wire/big_endian.hpp"
#include "../wire/segment.hpp"

#include <pinshard/net/address.hpp>

namespace pinshard::detail::native {

/// 0 unless it is an IPv4 address.
inline ipv4 host_of(const address& given) noexcept {
  if (given.family() != address_family::ipv4) return 0;
  return load<ipv4>(std::as_bytes(given.host_bytes()).data());
}

inline address address_of(ipv4 host, std::uint16_t port) noexcept {
  return address::ipv4(std::bit_cast<std::array<std::uint8_t, 4>>(in_network_order(host)), port);
}

}  // namespace pinshard::detail::native
