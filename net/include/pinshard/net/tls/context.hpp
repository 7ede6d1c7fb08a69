// Certificates, and the rules by which each side of TLS judges the other.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/sendable.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinshard {
namespace detail::tls {
class credentials;
}

namespace tls {

enum class version : std::uint8_t { tls_1_2, tls_1_3 };

inline constexpr duration default_handshake_timeout = 10s;

/// Two PEM files, or one named twice. The certificate comes first, and then its chain.
struct identity {
  std::string certificate_file{};
  std::string key_file{};
};

struct server_options {
  /// A client gets the first that is valid for the name it asks for (SNI), or else the first.
  std::vector<identity> identities{};
  /// For ALPN, the most wanted first. A client that offers only others is refused.
  std::vector<std::string> protocols{};
  /// A PEM file. If it is set, a client must show a certificate that one of these has signed.
  std::string client_authorities_file{};
  /// Lets in a client that shows none. One that shows a bad one is still refused.
  bool client_certificate_optional = false;
  version min_version = version::tls_1_2;
  duration handshake_timeout = default_handshake_timeout;
};

struct client_options {
  /// A PEM file of those to trust, in place of the system's.
  std::string authorities_file{};
  /// False takes any certificate for any name, and so anybody on the way for the server.
  bool verify = true;
  /// For a server that asks for a certificate.
  std::optional<tls::identity> identity{};
  /// For ALPN.
  std::vector<std::string> protocols{};
  version min_version = version::tls_1_2;
  duration handshake_timeout = default_handshake_timeout;
};

/// A handle that any thread may copy and use. Under run_app(), SIGHUP reloads it.
class server_context {
 public:
  /// An empty one, which stands for no TLS.
  server_context() = default;
  /// Reads the files, which blocks for some milliseconds. An error names the file and its fault.
  static result<server_context> load(server_options settings);
  /// Reads them again, for later connections. If that fails, the old ones stay in use.
  result<> reload() const;

  explicit operator bool() const noexcept { return shared_ != nullptr; }

 private:
  friend const auto& credentials_of(const server_context& context) noexcept {
    return context.shared_;
  }

  std::shared_ptr<detail::tls::credentials> shared_;
};

/// As server_context. It also keeps sessions, so that later connections resume them.
class client_context {
 public:
  /// Stands for the default options, which trust the system's authorities.
  client_context() = default;
  static result<client_context> load(client_options settings);
  result<> reload() const;

 private:
  friend const auto& credentials_of(const client_context& context) noexcept {
    return context.shared_;
  }

  std::shared_ptr<detail::tls::credentials> shared_;
};

}  // namespace tls

template <>
inline constexpr bool enable_sendable<tls::server_context> = true;
template <>
inline constexpr bool enable_sendable<tls::client_context> = true;

}  // namespace pinshard
