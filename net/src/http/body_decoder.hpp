// Tells a body's bytes from the framing around them.
#pragma once

#include "../request_limits.hpp"
#include "status.hpp"

#include <pinshard/net/http/server.hpp>

#include <cstddef>
#include <cstdint>
#include <expected>
#include <optional>
#include <string_view>

namespace pinshard::detail::http1 {

/// Does no I/O and holds no bytes, so the input may be cut anywhere. Chunks are as in RFC 9112
/// section 7.1; their extensions and the trailer are checked and dropped.
class body_decoder {
 public:
  /// Without a `length` the body is chunked.
  body_decoder(std::optional<std::uint64_t> length, const request_limits& limits) noexcept
      : left_(length.value_or(0)),
        allowance_(limits.body_limit),
        trailer_limit_(limits.header_limit),
        chunked_(!length),
        awaiting_(chunked_ ? part::size : part::data) {
    if (length == 0U) awaiting_ = part::nothing;
  }

  /// What the input begins with: so much framing, and then so much of the body.
  struct split {
    std::size_t framing = 0;
    std::size_t data = 0;
  };

  /// The caller must then drop both parts. They are all of `input`, unless there is data or the
  /// body has ended.
  std::expected<split, refusal> next(std::string_view input) noexcept;

  [[nodiscard]] bool done() const noexcept { return awaiting_ == part::nothing; }
  /// At least so many bytes are still to come.
  [[nodiscard]] std::uint64_t known_rest() const noexcept { return left_; }

 private:
  enum class part : std::uint8_t {
    size,
    more_size,
    semicolon,
    extension,
    data,
    end_of_data,
    trailer_line,
    trailer_name,
    trailer_value,
    line_feed,
    nothing,
  };

  std::optional<refusal> take_framing(char letter) noexcept;
  std::optional<refusal> take_size(char letter) noexcept;
  bool take_after_size(char letter) noexcept;
  bool take_trailer(char letter) noexcept;
  bool ends_line(char letter, part next) noexcept;

  std::uint64_t left_;       // of the chunk, or of the whole body
  std::uint64_t allowance_;  // of the limit on the body
  std::size_t trailer_limit_;
  std::size_t trailer_size_ = 0;
  std::size_t size_line_ = 0;  // its bytes so far
  bool chunked_;
  part awaiting_;
  part after_line_ = part::nothing;
};

}  // namespace pinshard::detail::http1
