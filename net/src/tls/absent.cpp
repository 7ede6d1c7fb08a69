// Stands in for OpenSSL in a build without it, where no setup and so no TLS connection can exist.
#include "engine.hpp"

namespace pinshard::detail::tls {
namespace {

error absence() {
  return {errc::unsupported,
          "this build has no TLS: install libssl-dev, and build with -Dopenssl=enabled"};
}

}  // namespace

result<std::shared_ptr<setup>> make_setup(const server_options& /*settings*/) {
  return absence();
}

result<std::shared_ptr<setup>> make_setup(const client_options& /*settings*/) {
  return absence();
}

result<> cover(tcp::connection& /*peer*/, std::shared_ptr<setup> /*side*/,
               const std::string& /*host*/) {
  return absence();
}

task<> await_handshake(tcp::connection& /*peer*/) {
  co_await fail(absence());
}

session describe_session(const tcp::connection& /*peer*/) {
  return {};
}

}  // namespace pinshard::detail::tls
