// What the two sides of a connection agree on when it opens.
#pragma once

#include "../wire/segment.hpp"

#include <algorithm>
#include <bit>

namespace pinshard::detail::native {

inline constexpr std::uint32_t largest_unscaled_window = 65'535;
inline constexpr std::uint8_t largest_window_scale = 14;
/// A peer that asks for less gets this much, since tiny segments cost us more than they cost it.
inline constexpr std::uint16_t min_mss = 88;
inline constexpr std::uint16_t default_mss = 536;

struct socket_settings {
  static constexpr std::uint32_t min_buffer = 4 * 1024;
  static constexpr std::uint32_t usual_buffer = 512 * 1024;

  /// Each from min_buffer to 1 GiB.
  std::uint32_t receive_buffer = usual_buffer;
  std::uint32_t send_buffer = usual_buffer;
  /// 0 for none.
  std::uint16_t keepalive_seconds = 0;
  bool no_delay = true;
};

constexpr std::uint16_t mss_of(const syn_options& offer) noexcept {
  return offer.mss == 0 ? default_mss : std::max(offer.mss, min_mss);
}

constexpr std::uint8_t window_scale_for(const socket_settings& settings) noexcept {
  const auto needed = static_cast<std::uint8_t>(std::bit_width(settings.receive_buffer >> 16U));
  return std::min(needed, largest_window_scale);
}

/// A SYN's window is never scaled.
constexpr std::uint16_t first_window(const socket_settings& settings) noexcept {
  return static_cast<std::uint16_t>(std::min(settings.receive_buffer, largest_unscaled_window));
}

/// A SYN and ACK may offer only what the peer's SYN did.
constexpr syn_options our_offer(const socket_settings& settings, std::uint16_t mss, bool scaling,
                                bool sack) noexcept {
  return {.mss = mss,
          .window_scale = scaling ? std::optional(window_scale_for(settings)) : std::nullopt,
          .sack_permitted = sack};
}

}  // namespace pinshard::detail::native
