// WebSocket frames: the decoder against a plain reading of RFC 6455, and against the encoder.
#include "../check.hpp"
#include "../input.hpp"

#include "websocket/decoder.hpp"

#include <bit>
#include <string>
#include <utility>

namespace pinshard::fuzz {
namespace {

using namespace detail::ws;

/// What a stream has said, and the code of the violation that ended it, or 0.
struct transcript {
  std::vector<std::pair<unsigned, std::string>> arrivals;
  unsigned violation = 0;

  bool operator==(const transcript&) const = default;
};

transcript decode(pieces stream, role own, std::size_t limit) {
  transcript said;
  decoder frames(own, limit);
  for (buffer input(stream.next()); !input.empty();) {
    const auto found = frames.next(input);
    if (!found) {
      verify(std::string_view(found.error().reason).size() <= longest_reason, "a reason fits");
      said.violation = std::to_underlying(found.error().code);
      break;
    }
    if (const std::optional<arrival>& whole = *found) {
      said.arrivals.emplace_back(std::to_underlying(whole->kind), whole->payload.text());
    } else {
      verify(input.empty(), "the decoder stops only for a reason");
    }
    if (input.empty()) input = buffer(stream.next());
  }
  return said;
}

enum class utf8 : std::uint8_t { whole, cut_short, wrong };

/// By the values of the characters, where the decoder goes by ranges of bytes.
utf8 judge_utf8(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> least_of_size{0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const std::uint8_t lead = take_byte(text);
    const auto size = static_cast<unsigned>(std::countl_one(lead));
    if (size == 0) continue;
    if (size == 1 || size > 4) return utf8::wrong;
    const bool cut = text.size() < size - 1;
    // The range of what it may yet become.
    std::uint32_t low = lead & (0x7fU >> size);
    std::uint32_t high = low;
    for (unsigned at = 1; at != size; ++at) {
      const bool missing = text.empty();
      const unsigned trail = missing ? 0x80 : take_byte(text);
      if (trail >> 6U != 2) return utf8::wrong;
      low = (low << 6U) | (trail & 0x3fU);
      high = (high << 6U) | (missing ? 0x3fU : trail & 0x3fU);
    }
    const bool surrogate = low >= 0xd800 && high <= 0xdfff;
    if (high < least_of_size.at(size) || low > 0x10ffff || surrogate) return utf8::wrong;
    if (cut) return utf8::cut_short;
  }
  return utf8::whole;
}

/// Reads a whole stream at once, and shares no code with the decoder.
class plain_reader {
 public:
  plain_reader(std::string_view stream, bool masks, std::size_t limit)
      : rest_(stream), masks_(masks), limit_(limit) {}

  transcript read() {
    while (rest_.size() >= 2 && said_.violation == 0) said_.violation = read_frame();
    return said_;
  }

 private:
  unsigned read_frame() {
    const unsigned first = take_byte(rest_);
    const unsigned second = take_byte(rest_);
    const unsigned kind = first % 16;
    const bool last = first >= 128;
    std::uint64_t length = second % 128;
    if (first % 128 > 10 || (kind > 2 && kind < 8) || (second >= 128) != masks_) return 1002;
    if (kind >= 8 ? !last || length > 125 : (kind == 0) != (open_kind_ != 0)) return 1002;

    const std::size_t more = (length == 126 ? 2U : 0U) + (length == 127 ? 8U : 0U);
    if (rest_.size() < more + (masks_ ? 4 : 0)) {
      rest_ = {};
      return 0;
    }
    if (more != 0) length = take_number(rest_, more);
    if ((more == 2 && length < 126) || (more == 8 && length < 65'536) || length >> 63U != 0) {
      return 1002;
    }
    if (kind < 8 && message_.size() + length > limit_) return 1009;

    const std::string_view key = take_bytes(rest_, masks_ ? 4 : 0);
    std::string payload(take_bytes(rest_, length));
    for (std::size_t at = 0; masks_ && at != payload.size(); ++at) {
      payload[at] = static_cast<char>(payload[at] ^ key[at % 4]);
    }
    const bool ends = last && payload.size() == length;
    if (kind < 8) return on_data(kind, payload, ends);
    return ends ? on_control(kind, payload) : 0;
  }

  unsigned on_data(unsigned kind, const std::string& payload, bool ends) {
    if (kind != 0) open_kind_ = kind;
    message_ += payload;
    const utf8 text = open_kind_ == 1 ? judge_utf8(message_) : utf8::whole;
    if (text == utf8::wrong || (ends && text != utf8::whole)) return 1007;
    if (ends)
      said_.arrivals.emplace_back(std::exchange(open_kind_, 0), std::exchange(message_, {}));
    return 0;
  }

  unsigned on_control(unsigned kind, const std::string& payload) {
    if (kind == 8 && !payload.empty()) {
      std::string_view reason = payload;
      const std::uint64_t code = take_number(reason, 2);
      const bool unassigned = (code > 1003 && code < 1007) || (code > 1014 && code < 3000);
      if (payload.size() == 1 || code < 1000 || code > 4999 || unassigned) return 1002;
      if (judge_utf8(reason) != utf8::whole) return 1007;
    }
    said_.arrivals.emplace_back(kind, payload);
    return 0;
  }

  std::string_view rest_;
  bool masks_;
  std::size_t limit_;
  unsigned open_kind_ = 0;
  std::string message_;
  transcript said_;
};

/// A byte whose last bit makes it a client, two of the limit, four of cuts, and then the stream.
void check_frames(std::string_view input) {
  const role own = take_byte(input) % 2 == 0 ? role::server : role::client;
  const std::size_t limit = 1 + take_number(input, 2);
  const std::string_view cuts = take_bytes(input, 4);
  const transcript whole = decode({input, ""}, own, limit);
  verify(decode({input, cuts}, own, limit) == whole, "a stream means the same wherever it is cut");
  verify(decode({input, "1"}, own, limit) == whole, "and byte by byte");
  verify(plain_reader(input, own == role::server, limit).read() == whole, "a plain reader agrees");
}

/// Four bytes of a key, of which zeros make it a server's frame, three of a length, and a filling.
void check_writing(std::string_view input) {
  std::optional<mask_key> key;
  if (const auto number = static_cast<std::uint32_t>(take_number(input, 4)); number != 0) {
    key = std::bit_cast<mask_key>(number);
  }
  const std::size_t size = take_number(input, 3) % 70'000;
  std::string payload(input.substr(0, size));
  payload.resize(size, 'x');

  buffer sent(payload);
  if (std::optional<mask_key> turning = key) apply_mask(sent.bytes(), *turning);
  const buffer frame = frame_header(opcode::binary, size, key, sent.bytes());
  const transcript wanted{.arrivals = {{2, payload}}};
  verify(plain_reader(frame.text(), key.has_value(), size).read() == wanted, "a frame reads back");
  verify(decode({frame.text(), ""}, key ? role::server : role::client, size) == wanted,
         "in the decoder too");

  const websocket::closure back = closure_in(close_payload(close_code{4321}, input).text());
  verify(back.code == close_code{4321} && back.reason == input, "a Close reads back");
}

const registration frames_check("websocket-frames", check_frames);
const registration writing_check("websocket-writing", check_writing);

}  // namespace
}  // namespace pinshard::fuzz
