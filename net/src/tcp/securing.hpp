// Puts TLS on the connections that a listener accepts.
#pragma once

#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::detail {

[[nodiscard]] inline bool serves_tls(const tcp::options& settings) noexcept {
  return settings.tls && *settings.tls;
}

/// For a connection that has just been accepted: begins TLS, if `settings` call for it.
void secure_as_wanted(tcp::connection& peer, const tcp::options& settings);
/// For one on which that has begun TLS: ends with the handshake.
task<> await_secured(tcp::connection& peer);

}  // namespace pinshard::detail
