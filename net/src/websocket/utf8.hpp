// Checks UTF-8 that comes in pieces.
#pragma once

#include <cstdint>
#include <string_view>

namespace pinshard::detail::ws {

/// By RFC 3629 section 4. It refuses at the first byte that no valid text could have there.
class utf8_checker {
 public:
  /// After it has given false it is of no more use.
  [[nodiscard]] bool feed(std::string_view piece) noexcept;
  /// Whether the last character is whole.
  [[nodiscard]] bool at_boundary() const noexcept { return missing_ == 0; }

 private:
  [[nodiscard]] bool begin_character(std::uint8_t lead) noexcept;

  std::uint8_t missing_ = 0;
  // The range of the next byte, while any is missing.
  std::uint8_t least_ = 0;
  std::uint8_t most_ = 0;
};

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

}  // namespace pinshard::detail::ws
