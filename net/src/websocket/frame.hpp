// The layout of a frame, by RFC 6455 section 5.2.
#pragma once

#include <pinshard/net/websocket/message.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace pinshard::detail::ws {

using websocket::close_code;

enum class opcode : std::uint8_t { continuation, text, binary, close = 8, ping, pong };
enum class role : bool { server, client };

using mask_key = std::array<std::byte, 4>;

// The first byte.
inline constexpr unsigned final_bit = 0x80;
inline constexpr unsigned reserved_bits = 0x70;
inline constexpr unsigned opcode_bits = 0x0f;
// The second.
inline constexpr unsigned masked_bit = 0x80;
inline constexpr unsigned length_bits = 0x7f;
inline constexpr unsigned two_bytes_follow = 126;
inline constexpr unsigned eight_bytes_follow = 127;

inline constexpr std::size_t longest_header = 14;
inline constexpr std::size_t longest_control = 125;
inline constexpr std::size_t longest_reason = longest_control - sizeof(close_code);

/// Masks or unmasks in place. It leaves `key` turned for the bytes that follow.
void apply_mask(std::span<std::byte> bytes, mask_key& key) noexcept;

/// The header of a final frame of `size` bytes, and then `start` as it is.
[[nodiscard]] buffer frame_header(opcode kind, std::size_t size, const std::optional<mask_key>& key,
                                  std::span<const std::byte> start = {});

/// Whether a Close frame may hold it: section 7.4, and IANA's additions up to 1014.
[[nodiscard]] bool may_be_sent(close_code code) noexcept;
[[nodiscard]] buffer close_payload(close_code code, std::string_view reason);
/// `payload` must not be a single byte.
[[nodiscard]] websocket::closure closure_in(std::string_view payload);

}  // namespace pinshard::detail::ws
