// All that the rest of the library asks of OpenSSL, which a build may lack.
#pragma once

#include <pinshard/net/tls.hpp>

#include <memory>
#include <string>

namespace pinshard::detail::tls {

using namespace pinshard::tls;  // NOLINT(google-build-using-namespace): this is its other half

/// One side's options, with their files read. For any thread.
class setup;

result<std::shared_ptr<setup>> make_setup(const server_options& settings);
result<std::shared_ptr<setup>> make_setup(const client_options& settings);

/// Puts TLS on `peer`, and begins the handshake. A server has no `host`.
result<> cover(tcp::connection& peer, std::shared_ptr<setup> side, const std::string& host = {});

// For a connection that has been covered.

task<> await_handshake(tcp::connection& peer);
[[nodiscard]] session describe_session(const tcp::connection& peer);

}  // namespace pinshard::detail::tls
