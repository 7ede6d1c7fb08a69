// Serves datagrams on every shard.
#pragma once

#include <pinshard/net/udp/socket.hpp>

#include <functional>

namespace pinshard::udp {

/// Serves one datagram, and answers through the socket if it wants to. Each shard calls a copy of
/// its own, as with tcp::handler. A failure is logged and ends nothing else.
using handler = std::function<task<>(socket&, datagram)>;

/// Starts a handler for each datagram, until it is cancelled. Every shard has a socket on the port,
/// and the kernel gives all of one peer's datagrams to the same shard.
///
/// Then it drains. It stops receiving, and handlers get options::drain_timeout to finish and to
/// have their answers sent. The rest are cancelled. Only when all have ended does this end, with
/// errc::cancelled.
task<> serve(address local, handler serve_one, options settings = {});
/// The same for a socket from bind(), with the options that it was made with.
task<> serve(socket first, handler serve_one);

}  // namespace pinshard::udp
