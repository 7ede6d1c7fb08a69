// What passes over a WebSocket: messages, and at the end the reason for closing.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/sendable.hpp>

#include <cstdint>
#include <string>

namespace pinshard {
namespace websocket {

enum class message_kind : std::uint8_t { text, binary };

/// Whole, however many fragments it came in. Text is valid UTF-8.
struct message {
  message_kind kind = message_kind::text;
  buffer data{};
};

/// RFC 6455 section 7.4. Those from 3000 to 4999 are for applications: `close_code{4001}`.
enum class close_code : std::uint16_t {
  normal = 1000,
  going_away = 1001,
  protocol_error = 1002,
  unsupported_data = 1003,
  none = 1005,  ///< Stands for a Close frame without a code.
  invalid_data = 1007,
  policy_violation = 1008,
  message_too_big = 1009,
  missing_extension = 1010,
  internal_error = 1011,
  service_restart = 1012,
  try_again_later = 1013,
  bad_gateway = 1014,
};

/// What a Close frame said.
struct closure {
  close_code code = close_code::none;
  std::string reason{};
};

}  // namespace websocket

template <>
inline constexpr bool enable_sendable<websocket::message> = true;
template <>
inline constexpr bool enable_sendable<websocket::closure> = true;

}  // namespace pinshard
