// Puts a WebSocket server's faults into words.
#include "messages.hpp"

#include <fmt/format.h>

#include <utility>

namespace load {

using namespace pinshard;

error check_shape(const websocket::message& echo, std::uint64_t number, std::size_t size) {
  if (echo.kind != websocket::message_kind::binary) {
    return {errc::failed, fmt::format("reply {} is text, but the message was binary", number + 1)};
  }
  if (echo.data.size() == size) return {};
  return {errc::failed, fmt::format("reply {} has {} bytes, but the message had {}", number + 1,
                                    echo.data.size(), size)};
}

error closed_early(const websocket::connection& peer) {
  const websocket::closure said = peer.peer_closure().value_or(websocket::closure());
  return {
      errc::unexpected_end,
      fmt::format("the server closed the WebSocket with code {}{}", std::to_underlying(said.code),
                  said.reason.empty() ? "" : fmt::format(": {:?}", said.reason))};
}

}  // namespace load
