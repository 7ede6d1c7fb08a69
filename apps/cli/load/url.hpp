// The server that a run is aimed at.
#pragma once

#include <pinshard/net/address.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace load {

enum class scheme : std::uint8_t { tcp, http };

struct url {
  /// Looks the host up, which blocks, so it is not for a shard.
  static pinshard::result<url> parse(std::string_view text);

  [[nodiscard]] bool is_http() const noexcept { return kind == scheme::http; }
  [[nodiscard]] std::string to_string() const;

  scheme kind = scheme::tcp;
  pinshard::address server{};
  std::string authority{};  ///< The host and any port, as they were written.
  std::string path{};       ///< With the query. Only for HTTP.
};

}  // namespace load
