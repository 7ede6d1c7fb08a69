// The URLs that clients are given: http, https, ws and wss.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pinshard::detail::http1 {

/// A plain value. No part of it has a space or a control character, so each is safe in a head.
struct url {
  static constexpr std::size_t longest = std::size_t{64} * 1024;

  bool secure = false;     // https or wss
  bool websocket = false;  // ws or wss
  std::string host;        // in small letters, and without brackets
  std::uint16_t port = 0;
  std::string target;  // the path, which begins with '/', and the query

  /// For the Host field: without the port if that is the scheme's own.
  [[nodiscard]] std::string authority() const;
  /// For tcp::connect() and tls::connect().
  [[nodiscard]] std::string host_and_port() const;
  /// Such as "https://example.com:8443". Messages name this, since a target may hold secrets.
  [[nodiscard]] std::string origin() const;
};

/// By RFC 3986 and RFC 9110 section 4.2. The fragment is dropped, and bytes of the target that are
/// not ASCII are percent-encoded. A user or a password is refused. No error quotes any of `text`.
result<url> parse_url(std::string_view text);

}  // namespace pinshard::detail::http1
