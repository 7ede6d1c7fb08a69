// What the setups of servers and of clients have in common.
#pragma once

#include "../engine.hpp"
#include "handles.hpp"
#include "pem.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace pinshard::detail::tls {

/// Whom a client means to reach.
struct counterpart {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const counterpart&) const = default;
};

/// Resuming checks no certificate, so a session must not outlast the peer's.
void end_session_with_certificate(SSL* link) noexcept;

/// All shards use the one SSL_CTX, so a session that began on any of them resumes on any other.
class setup {
 public:
  setup(setup&&) = delete;
  setup& operator=(setup&&) = delete;
  virtual ~setup() = default;

  /// This and `wanted` must outlive what it gives.
  virtual result<handle<SSL>> open(counterpart& wanted) = 0;
  [[nodiscard]] duration handshake_timeout() const noexcept { return handshake_timeout_; }

 protected:
  setup(version least, const std::vector<std::string>& protocols, duration handshake_timeout);

  /// The one that a connection was opened by.
  template <class Side>
  static Side& of(const SSL* link) noexcept {
    return static_cast<Side&>(*static_cast<setup*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(link))));
  }

  [[nodiscard]] SSL_CTX* context() const noexcept { return context_.get(); }
  /// As ALPN sends them.
  [[nodiscard]] const std::vector<unsigned char>& protocols() const noexcept { return protocols_; }
  /// Reads the files, and has new connections show them.
  result<proof> show(const identity& files);
  result<> trust(const std::string& authorities_file);
  void trust_the_system();

 private:
  handle<SSL_CTX> context_;
  std::vector<unsigned char> protocols_;
  duration handshake_timeout_;
};

}  // namespace pinshard::detail::tls
