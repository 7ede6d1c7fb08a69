// Gathers a handshake's fields, and checks its options.
#include "handshake.hpp"

#include "../http/syntax.hpp"
#include "../server_defaults.hpp"
#include "../text.hpp"

namespace pinshard::detail::ws {

std::string values_of(std::span<const http::field> fields, std::string_view name) {
  std::string all;
  std::string_view separator;
  for (const http::field& each : fields) {
    if (!http1::same_word(each.name, name)) continue;
    all.append(std::exchange(separator, ", ")).append(each.value);
  }
  return all;
}

result<terms> terms_from(std::optional<std::size_t> message_limit, duration close_timeout,
                         duration ping_interval, std::span<const std::string> protocols) {
  const auto wrong = [](const std::string& rule) {
    return error(errc::invalid_argument, "a WebSocket's options: " + rule);
  };
  const std::size_t limit = message_limit.value_or(local_server_defaults().websocket_message_limit);
  if (limit == 0 || limit > buffer::max_size) {
    return wrong("message_limit must be from 1 byte to 1 GiB");
  }
  if (close_timeout <= 0ns || ping_interval <= 0ns) {
    return wrong("close_timeout and ping_interval must be positive; for none, use forever");
  }
  for (const std::string& name : protocols) {
    if (!http1::is_token(name) || std::ranges::count(protocols, name) != 1) {
      return wrong("the protocol " + in_quotes(name) + " is not a token, or is named twice");
    }
  }
  return terms{
      .message_limit = limit, .close_timeout = close_timeout, .ping_interval = ping_interval};
}

}  // namespace pinshard::detail::ws
