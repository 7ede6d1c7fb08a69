// Follows UTF-8 byte by byte, and ASCII eight at a time.
#include "utf8.hpp"

#include <cstring>

namespace pinshard::detail::ws {
namespace {

constexpr std::uint8_t min_trail = 0x80;
constexpr std::uint8_t max_trail = 0xbf;

void skip_ascii_words(std::string_view& text) noexcept {
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & 0x8080'8080'8080'8080U) != 0) return;
  }
}

}  // namespace

bool utf8_checker::feed(std::string_view piece) noexcept {
  for (;; piece.remove_prefix(1)) {
    if (missing_ == 0) skip_ascii_words(piece);
    if (piece.empty()) return true;
    const auto byte = static_cast<std::uint8_t>(piece.front());
    if (missing_ != 0) {
      if (byte < least_ || byte > most_) return false;
      --missing_;
      least_ = min_trail;
      most_ = max_trail;
    } else if (byte >= min_trail && !begin_character(byte)) {
      return false;
    }
  }
}

bool utf8_checker::begin_character(std::uint8_t lead) noexcept {
  if (lead < 0xc2 || lead > 0xf4) return false;
  missing_ = 1;
  if (lead >= 0xe0) missing_ = lead >= 0xf0 ? 3 : 2;
  least_ = min_trail;
  most_ = max_trail;
  if (lead == 0xe0) least_ = 0xa0;  // or it would be overlong
  if (lead == 0xf0) least_ = 0x90;  // the same
  if (lead == 0xed) most_ = 0x9f;   // or a surrogate
  if (lead == 0xf4) most_ = 0x8f;   // or beyond U+10FFFF
  return true;
}

bool is_utf8(std::string_view text) noexcept {
  utf8_checker checker;
  return checker.feed(text) && checker.at_boundary();
}

}  // namespace pinshard::detail::ws
