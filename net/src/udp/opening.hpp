// Opens the kernel's UDP sockets.
#pragma once

#include <pinshard/net/udp/socket.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

namespace pinshard::detail {

/// Only a socket that `joins` can have a port that share_port() was called for.
result<descriptor> open_bound_udp(const address& local, const udp::options& settings, bool joins);
result<descriptor> open_connected_udp(const address& peer, const udp::options& settings);

/// A server's first socket is bound without SO_REUSEPORT, and gets it here. So it can never join
/// the sockets of another server, and silently take a share of their datagrams.
result<> share_port(const descriptor& first);

}  // namespace pinshard::detail
