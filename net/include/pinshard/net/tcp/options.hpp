// The settings of TCP connections, listeners and servers.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/tls/context.hpp>
#include <pinshard/reactor/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace pinshard::tcp {

/// Whose TCP carries a socket.
enum class stack : std::uint8_t { kernel, native };

/// A listener or a server passes these on to each connection that it accepts.
struct options {
  /// The defaults of --input-limit, --output-limit and --backlog.
  static constexpr std::size_t default_queue_limit = std::size_t{256} * 1024;
  static constexpr unsigned default_backlog = 4096;

  /// Sends at once, without waiting for earlier data to be acknowledged.
  bool no_delay = true;
  /// Probes a peer that has been silent for this long: one second to nine hours. A listener takes
  /// this and the next two from their flags, such as --keepalive, if they are unset.
  std::optional<duration> keepalive{};
  /// The socket's own buffers, in bytes. By default the kernel sizes them as it sees fit, and the
  /// native stack allows 512 KiB each.
  std::optional<std::size_t> kernel_receive_buffer{};
  std::optional<std::size_t> kernel_send_buffer{};

  /// Receiving pauses while this many bytes wait to be read: 1 to 1 GiB. By default --input-limit.
  std::optional<std::size_t> input_limit{};
  /// A write waits while this many bytes wait to be sent: 1 to 1 GiB. By default --output-limit.
  std::optional<std::size_t> output_limit{};
  /// How long a connection waits on a peer that neither sends nor takes a byte, or `forever`. By
  /// default --idle-timeout (5 minutes) if it was accepted, and forever if it was made by
  /// connect().
  std::optional<duration> idle_timeout{};

  /// For connect(): the address to come from. Port 0 picks one.
  std::optional<address> source{};

  /// For listeners: how many connections the kernel holds until they are accepted. It allows no
  /// more than net.core.somaxconn. By default --backlog.
  std::optional<unsigned> backlog{};
  /// For listeners: what they serve TLS with, or an empty context for no TLS. By default that of
  /// --tls-cert, if it was given.
  std::optional<tls::server_context> tls{};

  /// For servers: accepting pauses at this many connections, over all shards. By default
  /// --max-connections, or else connection_capacity().
  std::optional<std::size_t> max_connections{};
  /// For servers: how long handlers get to finish once the server is cancelled. By default
  /// --drain-timeout (30 seconds).
  std::optional<duration> drain_timeout{};
  /// For servers: whether connection::offer_move() may move a connection. By default --rebalance
  /// (on).
  std::optional<bool> rebalance{};

  /// By default the native stack, if it runs, takes listeners on its address or on `:port`, and
  /// connections from its addresses or to its subnet. The kernel takes the rest.
  std::optional<tcp::stack> stack{};
};

}  // namespace pinshard::tcp
