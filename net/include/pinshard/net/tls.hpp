// TLS 1.2 and 1.3. A connection that carries it is a tcp::connection like any other.
#pragma once

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/net/tls/context.hpp>

#include <string>

namespace pinshard::tls {

/// What a handshake has settled.
struct session {
  tls::version version = version::tls_1_3;
  std::string cipher{};
  /// By ALPN, or empty.
  std::string protocol{};
  /// The name that the client asked for (SNI), or empty. On a server it may hold any bytes.
  std::string server_name{};
  /// Of the peer's certificate, such as "CN=alice,O=Example". Empty if it showed none.
  std::string peer_subject{};
  /// That certificate, as PEM.
  std::string peer_certificate{};
  bool resumed = false;
};

/// As tcp::connect(), and then the handshake. The certificate must be for the host that is named.
task<tcp::connection> connect(std::string host_and_port, client_context context = {},
                              tcp::options settings = {});

// These two put TLS on a connection that is open, and wait for the handshake. No other task may be
// using it. After a failure or a cancellation it is of no more use.

/// `host` is a name or an IP address, without brackets or a port.
task<> start_as_client(tcp::connection& peer, std::string host, client_context context = {});
task<> start_as_server(tcp::connection& peer, server_context context);

[[nodiscard]] bool in_use(const tcp::connection& peer) noexcept;
/// Waits for the handshake if that is still going on. Without TLS it fails.
task<session> session_of(tcp::connection& peer);

}  // namespace pinshard::tls

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::tls::session> = true;
