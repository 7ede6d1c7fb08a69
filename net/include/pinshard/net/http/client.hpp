// Sends HTTP/1.1 requests over a bounded pool of connections.
#pragma once

#include <pinshard/net/http/request.hpp>
#include <pinshard/net/tcp/options.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinshard::detail::http1 {
class connection_pool;
class round_trip;
}  // namespace pinshard::detail::http1

namespace pinshard::http {

/// Each time must be positive, or `forever`. Passing one is errc::timed_out.
struct client_options {
  /// How many connections may be open, idle or not. An origin is a scheme, a host and a port.
  std::size_t max_connections = 1024;
  std::size_t max_connections_per_origin = 128;
  /// With this many requests waiting for a connection, the next fails with errc::limit_exceeded.
  std::size_t max_waiters = 1024;
  duration wait_timeout = 30s;
  /// A connection that nobody has used for this long is closed.
  duration idle_timeout = 30s;

  /// For looking up the name, connecting and the TLS handshake together.
  duration connect_timeout = 10s;
  /// From when the server last took some of the request to the end of the response's header.
  duration response_timeout = 30s;
  /// The longest that a server may take none of a request's body, or send none of a response's.
  duration body_timeout = 30s;
  /// A response's status line and header together, and again its trailer: 64 bytes to 16 MiB.
  std::size_t header_limit = std::size_t{64} * 1024;

  /// Takes every request, whatever its URL. That still gives the Host field, and the name that a
  /// certificate must have.
  std::optional<address> connect_to{};
  /// For https.
  tls::client_context tls{};
  tcp::options connection{};
};

/// The client adds the fields that frame the body, and Host unless that is among the headers.
///
/// A request that could not be sent as it is fails with errc::invalid_argument. That is one with
/// Content-Length, Transfer-Encoding or Upgrade, with a password in its URL, or with a line break
/// or the like anywhere in its head. So text from a user can never add a field.
struct client_request {
  std::string method = "GET";
  /// With http or https, and percent-encoded.
  std::string url{};
  std::vector<std::pair<std::string, std::string>> headers{};
  buffer body{};

  /// In place of `body`: gives the next piece whenever the server has room, and an empty one at
  /// the end, as request::read() does. If the server answers before it has all, the response's
  /// reads go on sending. So this must last as long as the response, and if a call is cancelled,
  /// the next must give what it missed.
  std::move_only_function<task<buffer>()> read_body{};
  /// Of what `read_body` gives. Without it, that goes in chunks.
  std::optional<std::uint64_t> content_length{};
};

/// Belongs to its client's shard, and may outlive the client. It holds a connection until all of
/// the body has come. Destroying it sooner closes that connection.
class client_response : detail::shard_local {
 public:
  static constexpr std::size_t default_limit = std::size_t{16} << 20U;

  /// For the library.
  explicit client_response(std::unique_ptr<detail::http1::round_trip> owned) noexcept;
  client_response(client_response&& other) noexcept;
  client_response& operator=(client_response&& other) noexcept;
  ~client_response();

  /// From 200 to 599. Interim responses (1xx) are passed over.
  [[nodiscard]] int status() const noexcept;
  /// The first field called `name`, in any case. The views last as long as the response.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept
      PINSHARD_VIEWS_THIS;
  [[nodiscard]] std::vector<field> headers() const;
  /// What Content-Length says, if it is there. After HEAD or with 304, no body follows even so.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept;

  // The body is for one task at a time, and a cancelled read loses nothing. One that is cut short
  // is an error, never an end.

  /// The next piece, or an empty buffer at the end. The server is held back until it is asked for.
  task<buffer> read();
  /// All that has not been read yet. More than `limit`, or than 512 MiB, is errc::limit_exceeded,
  /// after which read() can still have it.
  task<buffer> read_all(std::size_t limit = default_limit);

 private:
  [[nodiscard]] detail::http1::round_trip& trip() const noexcept;

  std::unique_ptr<detail::http1::round_trip> trip_;
};

/// It may be made anywhere. From its first request on it belongs to that shard, whose tasks may
/// use it side by side, and must be destroyed there.
///
/// A copy has the same options and an empty pool of its own. So a handler that captures a client by
/// value has one on each shard.
class client : detail::shard_local {
 public:
  client() = default;
  explicit client(client_options settings) noexcept : settings_(std::move(settings)) {}
  client(const client& other) : settings_(other.settings_) {}
  client(client&&) noexcept = default;
  client& operator=(client other) noexcept {
    std::swap(settings_, other.settings_);
    std::swap(pool_, other.pool_);
    return *this;
  }
  /// Closes the idle connections. Requests that are under way go on.
  ~client();

  /// Ends once the response's header has come, whatever its status. Cancelling it closes its
  /// connection. An error names the method, the origin and the stage, and never the path or query.
  /// If a whole success comes early and the connection stays open, it first sends the rest.
  ///
  /// If a connection that was used before ends without a byte of the response, a request whose
  /// method is idempotent and that has no `read_body` is sent once more, on a new one.
  task<client_response> send(client_request asked);
  task<client_response> get(std::string url) { return send({.url = std::move(url)}); }

 private:
  client_options settings_;
  std::shared_ptr<detail::http1::connection_pool> pool_;
};

}  // namespace pinshard::http
