// The rules of RFC 6455 section 5, applied to input that may be cut anywhere.
#include "decoder.hpp"

#include <algorithm>
#include <utility>

namespace pinshard::detail::ws {
namespace {

constexpr std::size_t first_bytes = 2;

constexpr violation broken(const char* reason) noexcept {
  return {close_code::protocol_error, reason};
}

constexpr violation not_utf8{close_code::invalid_data, "text is not valid UTF-8"};

}  // namespace

std::expected<std::optional<arrival>, violation> decoder::next(buffer& input) {
  while (!input.empty()) {
    if (!in_payload_) {
      if (const verdict wrong = take_header(input)) return std::unexpected(*wrong);
      if (!in_payload_) break;
    }
    if (const verdict wrong = take_payload(input)) return std::unexpected(*wrong);
    if (payload_left_ != 0) break;

    in_payload_ = false;
    header_size_ = 0;
    if (!is_final()) continue;
    if (const verdict wrong = check_whole()) return std::unexpected(*wrong);
    if (is_control()) return arrival{frame_kind(), std::exchange(control_, {})};
    return arrival{std::exchange(message_kind_, opcode::continuation), std::exchange(message_, {})};
  }
  return std::nullopt;
}

std::size_t decoder::extended_length_size() const noexcept {
  const unsigned length = header_byte(1) & length_bits;
  if (length < two_bytes_follow) return 0;
  return length == two_bytes_follow ? 2 : 8;
}

/// Says whether the header now has at least `size` bytes.
bool decoder::fill_header(buffer& input, std::size_t size) noexcept {
  if (header_size_ >= size) return true;
  const std::size_t count = std::min(size - header_size_, input.size());
  std::ranges::copy(input.bytes().first(count), &header_[header_size_]);
  input.remove_prefix(count);
  header_size_ = static_cast<std::uint8_t>(header_size_ + count);
  return header_size_ == size;
}

decoder::verdict decoder::take_header(buffer& input) noexcept {
  if (!fill_header(input, first_bytes)) return {};
  if (const verdict wrong = check_first_bytes()) return wrong;
  const std::size_t key_at = first_bytes + extended_length_size();
  if (!fill_header(input, key_at + (expects_masks_ ? key_.size() : 0))) return {};
  if (expects_masks_) std::copy_n(&header_[key_at], key_.size(), key_.begin());
  return begin_payload();
}

decoder::verdict decoder::check_first_bytes() const noexcept {
  if ((header_byte(0) & reserved_bits) != 0) return broken("a reserved bit is set");
  const opcode kind = frame_kind();
  if (kind > (is_control() ? opcode::pong : opcode::binary)) return broken("an opcode is unknown");
  if (((header_byte(1) & masked_bit) != 0) != expects_masks_) {
    return broken(expects_masks_ ? "a client's frame is not masked" : "a server's frame is masked");
  }
  if (is_control()) {
    if (!is_final()) return broken("a control frame is fragmented");
    if (extended_length_size() != 0) return broken("a control frame is over 125 bytes");
    return {};
  }
  const bool in_message = message_kind_ != opcode::continuation;
  if (in_message == (kind == opcode::continuation)) return {};
  return broken(in_message ? "a message begins inside another" : "a fragment continues nothing");
}

decoder::verdict decoder::begin_payload() noexcept {
  std::uint64_t length = header_byte(1) & length_bits;
  if (const std::size_t size = extended_length_size(); size != 0) {
    length = 0;
    for (std::size_t at = 0; at != size; ++at) {
      length = (length << 8U) | header_byte(first_bytes + at);
    }
    if (length < (size == 2 ? two_bytes_follow : 0x10000U)) {
      return broken("a length is not in its shortest form");
    }
    if (!std::in_range<std::int64_t>(length)) return broken("a length has its top bit set");
  }
  if (!is_control()) {
    if (length > limit_ - message_.size()) {
      return violation{close_code::message_too_big, "a message is over the limit on its size"};
    }
    if (frame_kind() != opcode::continuation) message_kind_ = frame_kind();
  }
  payload_left_ = static_cast<std::uint32_t>(length);
  in_payload_ = true;
  return {};
}

decoder::verdict decoder::take_payload(buffer& input) {
  const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(payload_left_, input.size()));
  payload_left_ -= count;
  if (expects_masks_) apply_mask(input.bytes().first(count), key_);
  const bool is_text = !is_control() && message_kind_ == opcode::text;
  if (is_text && !text_.feed(input.text().substr(0, count))) return not_utf8;

  buffer& gathered = is_control() ? control_ : message_;
  const bool is_all_there_is = is_final() && payload_left_ == 0 && gathered.empty();
  if (is_all_there_is && count == input.size()) {
    gathered = std::exchange(input, {});
  } else {
    gathered.append(input.bytes().first(count));
    input.remove_prefix(count);
  }
  return {};
}

decoder::verdict decoder::check_whole() const {
  if (!is_control()) return text_.at_boundary() ? verdict() : not_utf8;
  if (frame_kind() != opcode::close || control_.empty()) return {};
  if (control_.size() < sizeof(close_code)) return broken("a Close frame has half a code");
  const websocket::closure said = closure_in(control_.text());
  if (!may_be_sent(said.code)) return broken("a Close frame has a code that may not be sent");
  return is_utf8(said.reason) ? verdict() : not_utf8;
}

}  // namespace pinshard::detail::ws
