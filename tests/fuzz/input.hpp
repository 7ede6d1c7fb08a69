// The ways in which a check takes its input apart. None can fail: what is missing is empty or 0.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace pinshard::fuzz {

inline std::string_view take_bytes(std::string_view& input, std::size_t most) {
  const std::string_view taken = input.substr(0, most);
  input.remove_prefix(taken.size());
  return taken;
}

inline std::uint8_t take_byte(std::string_view& input) {
  return input.empty() ? 0 : static_cast<std::uint8_t>(take_bytes(input, 1).front());
}

/// Of `size` bytes, the highest first.
inline std::uint64_t take_number(std::string_view& input, std::size_t size) {
  std::uint64_t number = 0;
  for (; size != 0; --size) number = (number << 8U) | take_byte(input);
  return number;
}

/// Removes the line feed too.
inline std::string_view take_line(std::string_view& input) {
  const std::string_view line = take_bytes(input, input.find('\n'));
  take_bytes(input, 1);
  return line;
}

/// Whether `part` is a view into `whole`, or empty.
inline bool lies_within(std::span<const std::byte> part, std::span<const std::byte> whole) {
  return part.empty() ||
         (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// Has no byte to spare, so that a sanitizer sees any read past the end.
class exact_copy {
 public:
  explicit exact_copy(std::string_view text) : bytes_(text.begin(), text.end()) {}
  [[nodiscard]] std::string_view text() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

/// A stream as a network might deliver it.
class pieces {
 public:
  /// Each byte of `cuts` is in turn the size of a piece: '1' is 1, and so on round to '0', which is
  /// 256. Without any, the stream is one piece.
  pieces(std::string_view stream, std::string_view cuts) : rest_(stream), cuts_(cuts) {}

  /// Empty at the end.
  std::string_view next() {
    if (cuts_.empty()) return take_bytes(rest_, rest_.size());
    const char cut = cuts_[taken_++ % cuts_.size()];
    return take_bytes(rest_, std::size_t{1} + static_cast<std::uint8_t>(cut - '1'));
  }

 private:
  std::string_view rest_;
  std::string_view cuts_;
  std::size_t taken_ = 0;
};

}  // namespace pinshard::fuzz
