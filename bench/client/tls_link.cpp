// The client's side of one connection's TLS, which leaves the sending and receiving to its caller.
#include "tls_link.hpp"

#include <openssl/err.h>

#include <array>
#include <stdexcept>

namespace burst {
namespace {

void require(bool fine, const std::string& doing) {
  if (fine) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(doing + ": " + (reason != nullptr ? reason : "the server has stopped"));
}

SSL* new_link() {
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  SSL* link = SSL_new(context);
  require(link != nullptr && SSL_set_min_proto_version(link, TLS1_3_VERSION) == 1 &&
              SSL_set_ciphersuites(link, "TLS_AES_256_GCM_SHA384") == 1,
          "cannot set up TLS");
  return link;
}

}  // namespace

tls_link::tls_link(int socket) : link_(new_link(), SSL_free) {
  require(SSL_set_fd(link_.get(), socket) == 1 && SSL_connect(link_.get()) == 1,
          "the TLS handshake failed");
  SSL_set_bio(link_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_read_ahead(link_.get(), 1);
}

std::string_view tls_link::seal(std::string_view plain) {
  require(SSL_write(link_.get(), plain.data(), static_cast<int>(plain.size())) > 0,
          "cannot encrypt");
  BIO* records = SSL_get_wbio(link_.get());
  sealed_.resize(BIO_ctrl_pending(records));
  BIO_read(records, sealed_.data(), static_cast<int>(sealed_.size()));
  return sealed_;
}

std::string_view tls_link::open(std::string_view received) {
  BIO* records = SSL_get_rbio(link_.get());
  BIO_write(records, received.data(), static_cast<int>(received.size()));
  opened_.clear();
  static std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> piece;
  do {
    const int size = SSL_read(link_.get(), piece.data(), piece.size());
    if (size <= 0) {
      require(SSL_get_error(link_.get(), size) == SSL_ERROR_WANT_READ, "cannot decrypt");
      break;
    }
    opened_.append(piece.data(), static_cast<std::size_t>(size));
  } while (SSL_has_pending(link_.get()) == 1 || BIO_ctrl_pending(records) != 0);
  return opened_;
}

}  // namespace burst
