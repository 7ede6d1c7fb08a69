// The client's side of one connection's TLS, which leaves the sending and receiving to its caller.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

namespace burst {

/// It offers one version and one cipher, so that every server has the same work. It takes any
/// certificate, since nothing that it sends is secret.
class tls_link {
 public:
  /// Shakes hands, which blocks.
  explicit tls_link(int socket);

  /// The view lasts until the next seal().
  std::string_view seal(std::string_view plain);
  /// What the records that are now whole hold. The view lasts until the next open().
  std::string_view open(std::string_view received);

 private:
  std::unique_ptr<SSL, decltype(&SSL_free)> link_;
  std::string sealed_;
  std::string opened_;
};

}  // namespace burst
