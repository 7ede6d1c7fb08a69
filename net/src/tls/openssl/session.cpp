// Reads off a connection what its handshake has settled.
#include "tls_stream.hpp"

#include <openssl/pem.h>

namespace pinshard::detail::tls {
namespace {

template <class Printer>
std::string printed(Printer print) {
  const handle<BIO> text = own_new(BIO_new(BIO_s_mem()));
  print(text.get());
  char* begin = nullptr;
  const long size = BIO_get_mem_data(text.get(), &begin);
  return {begin, begin + size};
}

}  // namespace

session describe_session(const tcp::connection& peer) {
  const SSL* link = &tls_stream::of(peer).link();
  session found{
      .version = SSL_version(link) == TLS1_2_VERSION ? version::tls_1_2 : version::tls_1_3,
      .cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(link)),
      .resumed = SSL_session_reused(link) == 1};

  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(link, &protocol, &size);
  found.protocol.assign(protocol, protocol + size);
  if (const char* name = SSL_get_servername(link, TLSEXT_NAMETYPE_host_name)) {
    found.server_name = name;
  }
  if (const X509* shown = SSL_get0_peer_certificate(link)) {
    found.peer_subject = printed([shown](BIO* into) {
      X509_NAME_print_ex(into, X509_get_subject_name(shown), 0, XN_FLAG_RFC2253);
    });
    found.peer_certificate = printed([shown](BIO* into) { PEM_write_bio_X509(into, shown); });
  }
  return found;
}

}  // namespace pinshard::detail::tls
