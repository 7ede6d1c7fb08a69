// Writes headers, masks payloads, and packs and unpacks a Close.
#include "frame.hpp"

#include <cstring>
#include <utility>

namespace pinshard::detail::ws {

void apply_mask(std::span<std::byte> bytes, mask_key& key) noexcept {
  std::uint32_t key_word = 0;
  std::memcpy(&key_word, key.data(), sizeof key_word);
  const std::size_t in_words = bytes.size() - (bytes.size() % sizeof key_word);
  for (std::size_t at = 0; at != in_words; at += sizeof key_word) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    word ^= key_word;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  for (std::byte& odd : bytes.subspan(in_words)) {
    odd ^= key[0];
    key = {key[1], key[2], key[3], key[0]};
  }
}

buffer frame_header(opcode kind, std::size_t size, const std::optional<mask_key>& key,
                    std::span<const std::byte> start) {
  buffer frame = buffer::uninitialized(longest_header + start.size());
  frame.remove_suffix(frame.size());
  std::array<std::byte, longest_header> header{};
  std::size_t used = 0;
  const auto put = [&](std::uint64_t low) { header[used++] = static_cast<std::byte>(low); };

  put(final_bit | std::to_underlying(kind));
  const unsigned masked = key ? masked_bit : 0;
  if (size < two_bytes_follow) {
    put(masked | size);
  } else {
    const bool is_short = std::in_range<std::uint16_t>(size);
    put(masked | (is_short ? two_bytes_follow : eight_bytes_follow));
    for (unsigned left = is_short ? 2 : 8; left-- != 0;) put(std::uint64_t{size} >> (8 * left));
  }
  if (key) {
    for (const std::byte part : *key) header[used++] = part;
  }
  frame.append(std::span(header).first(used));
  frame.append(start);
  return frame;
}

bool may_be_sent(close_code code) noexcept {
  const auto within = [code](unsigned least, unsigned most) {
    return std::to_underlying(code) >= least && std::to_underlying(code) <= most;
  };
  return within(1000, 1003) || within(1007, 1014) || within(3000, 4999);
}

buffer close_payload(close_code code, std::string_view reason) {
  if (code == close_code::none) return {};
  const unsigned number = std::to_underlying(code);
  buffer payload(std::array{static_cast<std::byte>(number >> 8U), static_cast<std::byte>(number)});
  payload.append(reason);
  return payload;
}

websocket::closure closure_in(std::string_view payload) {
  if (payload.empty()) return {};
  const auto byte = [&](std::size_t at) -> unsigned {
    return static_cast<std::uint8_t>(payload[at]);
  };
  return {.code = static_cast<close_code>((byte(0) << 8U) | byte(1)),
          .reason = std::string(payload.substr(sizeof(close_code)))};
}

}  // namespace pinshard::detail::ws
