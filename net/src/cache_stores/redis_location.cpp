// Reading a redis:// URL.
#include "redis_location.hpp"

#include "../http/syntax.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/core.h>

namespace pinshard::detail {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

error malformed(std::string_view why) {
  return {errc::invalid_argument,
          fmt::format("{}: write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]", why)};
}

result<> read_login(std::string_view text, redis_location& into) {
  const std::size_t colon = text.find(':');
  if (colon == nowhere) return malformed("a colon goes before Redis's password");
  if (!http1::escapes_are_whole(text)) return malformed("a % in Redis's password is written %25");
  into.user = http1::decode_path(text.substr(0, colon));
  into.password = http1::decode_path(text.substr(colon + 1));
  return {};
}

result<> read_host_and_port(std::string_view text, redis_location& into) {
  if (const std::size_t colon = text.rfind(':'); colon != nowhere && !text.ends_with(']')) {
    const auto port = parse_integer(text.substr(colon + 1), 1, 65'535);
    if (!port) return malformed("Redis's port must be a number from 1 to 65535");
    into.port = static_cast<std::uint16_t>(*port);
    text = text.substr(0, colon);
  }
  std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
    allowed = "abcdefABCDEF0123456789:.";
  }
  if (text.empty() || text.find_first_not_of(allowed) != nowhere) {
    return malformed("Redis's host must be a name, an IPv4 address or an IPv6 one in brackets");
  }
  into.host = text;
  return {};
}

}  // namespace

std::string redis_location::to_string() const {
  const std::string shown = host.contains(':') ? "[" + host + "]" : host;
  return fmt::format("redis://{}:{}/{}", shown, port, database);
}

result<redis_location> parse_redis_location(std::string_view text) {
  redis_location server;
  if (const std::size_t at = text.rfind('@'); at != nowhere) {
    if (result<> login = read_login(text.substr(0, at), server); !login) return login.error();
    text.remove_prefix(at + 1);
  }
  const std::size_t slash = text.find('/');
  if (result<> place = read_host_and_port(text.substr(0, slash), server); !place) {
    return place.error();
  }
  if (slash != nowhere && slash + 1 != text.size()) {
    const auto database = parse_integer(text.substr(slash + 1), 0, INT32_MAX);
    if (!database) return malformed("Redis's database must be a number");
    server.database = *database;
  }
  return server;
}

}  // namespace pinshard::detail
