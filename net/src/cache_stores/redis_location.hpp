// Where a Redis server is, and how to log in to it.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace pinshard::detail {

struct redis_location {
  std::string host;  ///< An IPv6 address has no brackets here.
  std::uint16_t port = 6379;
  std::string user;
  std::string password;
  std::int64_t database = 0;

  /// Without the user and the password.
  [[nodiscard]] std::string to_string() const;
};

/// Reads what follows "redis://". An error never quotes the text, which may hold a password.
result<redis_location> parse_redis_location(std::string_view text);

}  // namespace pinshard::detail
