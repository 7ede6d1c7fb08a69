// Opens a WebSocket to a server.
#pragma once

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/net/tls/context.hpp>
#include <pinshard/net/websocket/connection.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinshard::websocket {

struct client_options {
  /// The subprotocols to offer, the most wanted first. The server may choose none.
  std::vector<std::string> protocols{};
  /// More fields for the request, such as Origin or Authorization. A Host replaces the URL's. The
  /// handshake's own fields, and those that frame a body, are refused.
  std::vector<std::pair<std::string, std::string>> headers{};
  /// For all of it: the name, the connection, TLS and the server's answer.
  duration handshake_timeout = 10s;

  /// These three are as in server_options.
  std::optional<std::size_t> message_limit{};
  duration close_timeout = default_close_timeout;
  duration ping_interval = forever;

  /// These two are for connect() alone, and the first for wss:// alone.
  pinshard::tls::client_context tls{};
  tcp::options connection{};
};

/// `url` begins with ws:// or wss://. An answer that breaks RFC 6455 section 4.1, or is no 101, is
/// errc::protocol_error: no redirect is followed. If it is cancelled, the socket is closed.
task<connection> connect(std::string url, client_options settings = {});

/// The same over a connection that is open, such as one to a Unix socket. `url` gives only the Host
/// and the target, so any TLS must have been started already.
task<connection> start_as_client(tcp::connection link, std::string url,
                                 client_options settings = {});

}  // namespace pinshard::websocket
