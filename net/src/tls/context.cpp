// Checks a context's options, and ties it to its credentials.
#include <pinshard/net/tls/context.hpp>

#include "credentials.hpp"

#include <algorithm>

namespace pinshard::tls {
namespace {

constexpr std::size_t longest_protocol = 255;  // RFC 7301 section 3.1
constexpr std::size_t max_protocols = 64;

error wrong(const char* rule) {
  return {errc::invalid_argument, std::string("TLS options: ") + rule};
}

template <class Options>
error check_and_load(Options settings, std::shared_ptr<detail::tls::credentials>& into) {
  const auto is_name = [](const std::string& each) {
    return !each.empty() && each.size() <= longest_protocol;
  };
  if (settings.protocols.size() > max_protocols ||
      !std::ranges::all_of(settings.protocols, is_name)) {
    return wrong("there may be 64 protocols, each of 1 to 255 bytes");
  }
  if (settings.handshake_timeout <= 0ns) {
    return wrong("handshake_timeout must be positive; for none, use pinshard::forever");
  }
  auto loaded = detail::tls::credentials::load(std::move(settings));
  if (loaded) into = *loaded;
  return loaded.error();
}

}  // namespace

result<server_context> server_context::load(server_options settings) {
  if (settings.identities.empty()) return wrong("a server needs at least one identity");
  if (settings.client_certificate_optional && settings.client_authorities_file.empty()) {
    return wrong("client_certificate_optional needs client_authorities_file");
  }
  server_context made;
  if (error failure = check_and_load(std::move(settings), made.shared_)) return failure;
  return made;
}

result<> server_context::reload() const {
  return shared_ ? shared_->reload() : result<>();
}

result<client_context> client_context::load(client_options settings) {
  client_context made;
  if (error failure = check_and_load(std::move(settings), made.shared_)) return failure;
  return made;
}

result<> client_context::reload() const {
  return shared_ ? shared_->reload() : result<>();
}

}  // namespace pinshard::tls
