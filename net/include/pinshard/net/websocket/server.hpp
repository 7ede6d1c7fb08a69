// Turns an HTTP request into a WebSocket.
#pragma once

#include <pinshard/net/http/request.hpp>
#include <pinshard/net/http/response.hpp>
#include <pinshard/net/websocket/connection.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace pinshard::websocket {

struct server_options {
  /// Subprotocols, the most wanted first. A client that offers none of them is let in with none.
  std::vector<std::string> protocols{};
  /// The pages that may connect, such as "https://example.com", or "*" for any. By default, those
  /// whose host and port are the request's Host. A request without Origin is no page's, and passes.
  std::vector<std::string> origins{};

  /// A longer message ends the connection: 1 byte to 1 GiB. By default --websocket-message-limit.
  std::optional<std::size_t> message_limit{};
  /// How long the peer gets to answer a Close.
  duration close_timeout = default_close_timeout;
  /// Pings this often, and gives up on a peer that sends nothing from one ping to the next.
  duration ping_interval = forever;
};

/// Serves one WebSocket, on the shard of its request, and must not move it away. When the task
/// ends it is closed with close_code::normal, or with internal_error after a failure.
using handler = std::move_only_function<task<>(connection&)>;

/// What an HTTP handler returns in order to upgrade: 101, or for a request that is no good
/// handshake 400, 403, 405 or 426. It fails only if `settings` are wrong.
///
/// `serve_one` starts once the 101 is queued. The request is gone by then, so copy what is needed.
result<http::response> accept(const http::request& asked, handler serve_one,
                              const server_options& settings = {});

}  // namespace pinshard::websocket
