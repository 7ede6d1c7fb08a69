// The choices that hold for both sides.
#include "setup.hpp"

#include "../../text.hpp"
#include "failures.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>

namespace pinshard::detail::tls {
namespace {

// As strong as those of TLS 1.3: forward secrecy, and authenticated encryption.
constexpr const char* ciphers_of_1_2 = "ECDHE+AESGCM:ECDHE+CHACHA20";

SSL_CTX* new_context() noexcept {
  // Or OpenSSL would tear itself down at exit, under any context that has static storage.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  return SSL_CTX_new(TLS_method());
}

/// OpenSSL would do this in the first handshakes, and so write to a certificate that other shards
/// are using. Some versions race there, and in the others ThreadSanitizer cannot see the ordering.
void decode_extensions_in(const X509_STORE* trusted) noexcept {
  const STACK_OF(X509_OBJECT)* all = X509_STORE_get0_objects(trusted);
  for (int index = 0; index < sk_X509_OBJECT_num(all); ++index) {
    X509* certificate = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(all, index));
    if (certificate != nullptr) X509_check_purpose(certificate, /*id=*/-1, /*ca=*/0);
  }
  ERR_clear_error();  // A faulty one fails the handshakes that need it.
}

}  // namespace

void end_session_with_certificate(SSL* link) noexcept {
  SSL_SESSION* current = SSL_get_session(link);
  const X509* shown = SSL_get0_peer_certificate(link);
  int days = 0;
  int seconds = 0;
  if (shown == nullptr ||
      ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(shown)) != 1) {
    return;
  }
  const long left = std::max((std::chrono::days(days) / 1s) + seconds, 1L);
  if (left < SSL_SESSION_get_timeout(current)) SSL_SESSION_set_timeout(current, left);
}

setup::setup(version least, const std::vector<std::string>& protocols, duration handshake_timeout)
    : context_(own_new(new_context())), handshake_timeout_(handshake_timeout) {
  SSL_CTX_set_app_data(context(), this);
  SSL_CTX_set_min_proto_version(context(),
                                least == version::tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context(), ciphers_of_1_2);
  SSL_CTX_set_options(context(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context(), 1);
  for (const std::string& name : protocols) {
    protocols_.push_back(static_cast<unsigned char>(name.size()));
    protocols_.insert(protocols_.end(), name.begin(), name.end());
  }
}

result<proof> setup::show(const identity& files) {
  auto read = read_proof(files);
  if (!read || SSL_CTX_use_cert_and_key(context(), read->certificate.get(), read->key.get(),
                                        read->chain.get(), /*override=*/1) == 1) {
    return read;
  }
  return error(errc::bad_certificate, fmt::format("the certificate file '{}' cannot be used: {}",
                                                  escaped(files.certificate_file), take_reason()));
}

result<> setup::trust(const std::string& authorities_file) {
  const auto authorities = read_certificates(authorities_file);
  if (!authorities) return authorities.error();
  for (int index = 0; index != sk_X509_num(authorities->get()); ++index) {
    X509* each = sk_X509_value(authorities->get(), index);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context()), each);
    // A server names them, so that a client can choose among its certificates.
    SSL_CTX_add_client_CA(context(), each);
  }
  // One that is named is trusted, whether or not it is a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context()), X509_V_FLAG_PARTIAL_CHAIN);
  decode_extensions_in(SSL_CTX_get_cert_store(context()));
  return {};
}

void setup::trust_the_system() {
  SSL_CTX_set_default_verify_paths(context());
  decode_extensions_in(SSL_CTX_get_cert_store(context()));
}

}  // namespace pinshard::detail::tls
