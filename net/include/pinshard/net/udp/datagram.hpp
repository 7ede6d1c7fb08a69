// One UDP datagram, and the addresses at its two ends.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/buffer.hpp>

#include <cstddef>

namespace pinshard::udp {

/// A plain value. Sending one that was received answers it.
struct datagram {
  static constexpr std::size_t max_size = 65'507;

  /// It may be empty, which is not the end of anything.
  buffer data{};
  /// Where it came from, or where it goes.
  address peer{};
  /// The address of this machine that it came to, or that it leaves from. By default the kernel
  /// chooses.
  address local{};
};

}  // namespace pinshard::udp

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::udp::datagram> = true;
