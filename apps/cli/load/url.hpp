// The server that a run is aimed at.
#pragma once

#include <pinshard/net/address.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace load {

/// What is spoken, with or without TLS.
enum class scheme : std::uint8_t { echo, http, websocket };

struct url {
  /// Looks the host up unless the server is at `unix_socket`. That blocks, so it is not for a
  /// shard.
  static pinshard::result<url> parse(std::string_view text,
                                     const std::optional<pinshard::address>& unix_socket = {});

  [[nodiscard]] bool is_http() const noexcept { return kind == scheme::http; }
  [[nodiscard]] bool is_unix() const noexcept {
    return server.family() == pinshard::address_family::unix_socket;
  }
  /// Without brackets or a port, as a certificate has it.
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::string to_string() const;

  scheme kind = scheme::echo;
  bool secure = false;
  pinshard::address server{};
  std::string authority{};  ///< The host and any port, as they were written.
  std::string path{};       ///< With the query. Not for an echo.
};

}  // namespace load
