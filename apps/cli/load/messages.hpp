// What a WebSocket's echo must be, apart from its bytes.
#pragma once

#include <pinshard/net/websocket.hpp>

#include <cstddef>
#include <cstdint>

namespace load {

/// Reply `number` must be one binary message of `size` bytes.
pinshard::error check_shape(const pinshard::websocket::message& echo, std::uint64_t number,
                            std::size_t size);

/// The complaint about a server that has sent its Close while a reply was due.
pinshard::error closed_early(const pinshard::websocket::connection& peer);

}  // namespace load
