// What servers and clients of every protocol leave to their program's flags.
#pragma once

#include "request_limits.hpp"

#include <pinshard/net/tcp/options.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace pinshard::detail {

struct server_defaults {
  std::optional<std::size_t> max_connections;
  duration idle_timeout = 5min;
  duration drain_timeout = 30s;
  bool rebalance = true;
  unsigned backlog = tcp::options::default_backlog;
  std::size_t input_limit = tcp::options::default_queue_limit;
  std::size_t output_limit = tcp::options::default_queue_limit;
  std::optional<duration> keepalive{};
  std::optional<std::size_t> kernel_receive_buffer{};
  std::optional<std::size_t> kernel_send_buffer{};
  request_limits http{};
  std::size_t websocket_message_limit = std::size_t{16} << 20U;
  pinshard::tls::server_context tls{};
  /// For clients too. Empty for those of /etc/resolv.conf.
  std::vector<address> name_servers{};
  /// Whether a server says that it listens, is full or has cut connections off.
  bool logs_its_life = true;
  /// For whenever a listener begins to accept.
  std::function<void()> on_accepting = [] {};
};

/// The calling shard's, which run_app() sets.
server_defaults& local_server_defaults();

}  // namespace pinshard::detail
