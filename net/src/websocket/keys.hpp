// The keys of the opening handshake, and those that mask a client's frames.
#pragma once

#include "frame.hpp"

#include <string>
#include <string_view>

namespace pinshard::detail::ws {

// These two come from the kernel's generator, since RFC 6455 section 10.3 wants them unpredictable.

[[nodiscard]] mask_key new_mask_key() noexcept;
/// For Sec-WebSocket-Key.
[[nodiscard]] std::string new_handshake_key();

/// Whether it is 16 bytes in base64.
[[nodiscard]] bool is_handshake_key(std::string_view text) noexcept;
/// For Sec-WebSocket-Accept: section 4.2.2.
[[nodiscard]] std::string proof_of(std::string_view handshake_key);

}  // namespace pinshard::detail::ws
