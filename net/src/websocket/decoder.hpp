// Turns a peer's bytes into messages and control frames. It does no I/O.
#pragma once

#include "frame.hpp"
#include "utf8.hpp"

#include <expected>

namespace pinshard::detail::ws {

/// A whole message or a control frame, unmasked and checked.
struct arrival {
  opcode kind;
  buffer payload;
};

/// Why the connection must fail.
struct violation {
  close_code code;
  const char* reason;  // a literal that fits in a Close frame
};

/// Its memory follows the bytes that have come, whatever a header claims, and between messages it
/// holds none. A violation is reported as soon as the bytes show it.
class decoder {
 public:
  /// `message_limit` is at most buffer::max_size.
  decoder(role own, std::size_t message_limit) noexcept
      : limit_(static_cast<std::uint32_t>(message_limit)), expects_masks_(own == role::server) {}

  /// Takes bytes from the front of `input` until something is whole, or until there are no more.
  /// After a violation it is of no more use.
  std::expected<std::optional<arrival>, violation> next(buffer& input);

  /// Whether the first byte of `input`, which is not empty, is part of a control frame.
  [[nodiscard]] bool control_is_next(const buffer& input) const noexcept {
    const unsigned first =
        header_size_ != 0 ? header_byte(0) : std::to_integer<unsigned>(input.bytes()[0]);
    return static_cast<opcode>(first & opcode_bits) >= opcode::close;
  }
  /// How many bytes it has of a message that is not yet whole.
  [[nodiscard]] std::size_t gathered() const noexcept { return message_.size(); }

 private:
  using verdict = std::optional<violation>;

  [[nodiscard]] unsigned header_byte(std::size_t at) const noexcept {
    return std::to_integer<unsigned>(header_[at]);
  }
  [[nodiscard]] opcode frame_kind() const noexcept {
    return static_cast<opcode>(header_byte(0) & opcode_bits);
  }
  [[nodiscard]] bool is_final() const noexcept { return (header_byte(0) & final_bit) != 0; }
  [[nodiscard]] bool is_control() const noexcept { return frame_kind() >= opcode::close; }
  [[nodiscard]] std::size_t extended_length_size() const noexcept;

  bool fill_header(buffer& input, std::size_t size) noexcept;
  verdict take_header(buffer& input) noexcept;
  [[nodiscard]] verdict check_first_bytes() const noexcept;
  verdict begin_payload() noexcept;
  verdict take_payload(buffer& input);
  [[nodiscard]] verdict check_whole() const;

  buffer message_;
  buffer control_;  // which may come between two fragments of the message
  std::uint32_t limit_;
  std::uint32_t payload_left_ = 0;
  mask_key key_{};
  std::array<std::byte, longest_header> header_{};
  std::uint8_t header_size_ = 0;
  opcode message_kind_ = opcode::continuation;  // which stands for no message
  utf8_checker text_;
  bool in_payload_ = false;
  bool expects_masks_;
};

}  // namespace pinshard::detail::ws
