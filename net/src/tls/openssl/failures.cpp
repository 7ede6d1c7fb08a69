// Tells a certificate that we refuse from one that the peer does, and both from a broken protocol.
#include "failures.hpp"

#include "../../text.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

namespace pinshard::detail::tls {
namespace {

error refusal_of_peer(long verdict, std::string_view host) {
  const bool wrong_name =
      verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  const bool unknown_signer = verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
                              verdict == X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE ||
                              verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
                              verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN;
  if (wrong_name) {
    return {errc::bad_certificate, "the peer's certificate is not for " + in_quotes(host)};
  }
  return {errc::bad_certificate,
          fmt::format("the peer's certificate {}: {}",
                      unknown_signer ? "is not signed by a trusted authority" : "is not valid",
                      X509_verify_cert_error_string(verdict))};
}

}  // namespace

std::string take_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

error take_failure(const SSL& link, std::string_view host) {
  const unsigned long last = ERR_peek_last_error();
  const std::string reason = take_reason();
  switch (ERR_GET_LIB(last) == ERR_LIB_SSL ? ERR_GET_REASON(last) : 0) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      return refusal_of_peer(SSL_get_verify_result(&link), host);
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return {errc::bad_certificate, "the peer showed no certificate"};
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return {errc::bad_certificate, "the peer requires a certificate, and we have none"};
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return {errc::bad_certificate, "the peer refused our certificate: " + reason};
    case SSL_R_HTTP_REQUEST:
    case SSL_R_HTTPS_PROXY_REQUEST:
    case SSL_R_WRONG_VERSION_NUMBER:
      return {errc::protocol_error, "the peer does not speak TLS: " + reason};
    default:
      return {errc::protocol_error, "TLS failed: " + reason};
  }
}

}  // namespace pinshard::detail::tls
