// The only part of TCP that calls into tls/, which is built on it.
#include "securing.hpp"

#include "../tls/credentials.hpp"

namespace pinshard::detail {

void secure_as_wanted(tcp::connection& peer, const tcp::options& settings) {
  if (!settings.tls || !*settings.tls) return;
  if (!tls::cover(peer, credentials_of(*settings.tls)->current())) peer.abort();
}

task<> await_secured(tcp::connection& peer) {
  return tls::await_handshake(peer);
}

}  // namespace pinshard::detail
