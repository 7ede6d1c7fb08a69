// A peer that writes and reads frames byte by byte, with none of the library's code for them.
#pragma once

#include "../http/http_test.hpp"

#include <pinshard/net/websocket.hpp>

namespace pinshard::test {

using websocket::close_code;

// First bytes.
inline constexpr unsigned fin = 0x80;
inline constexpr unsigned text_op = 1;
inline constexpr unsigned binary_op = 2;
inline constexpr unsigned close_op = 8;
inline constexpr unsigned ping_op = 9;
inline constexpr unsigned pong_op = 10;

inline std::string big_endian(std::uint64_t number, unsigned size) {
  std::string bytes;
  while (size-- != 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

inline std::string xored(std::string payload, std::string_view key) {
  for (std::size_t at = 0; !key.empty() && at != payload.size(); ++at) {
    payload[at] = static_cast<char>(payload[at] ^ key[at % key.size()]);
  }
  return payload;
}

/// A server's frame, or with a key a client's.
inline std::string frame(unsigned first, const std::string& payload, const std::string& key = "") {
  const unsigned flag = key.empty() ? 0 : 0x80;
  const std::size_t size = payload.size();
  std::string length = big_endian(flag | size, 1);
  if (size > 125) length = big_endian(flag | 126, 1) + big_endian(size, 2);
  if (size > 65'535) length = big_endian(flag | 127, 1) + big_endian(size, 8);
  return big_endian(first, 1) + length + key + xored(payload, key);
}

inline std::string masked(unsigned first, const std::string& payload) {
  return frame(first, payload, "\x37\xfa\x21\x3d");
}

inline std::string code_bytes(unsigned code) {
  return big_endian(code, 2);
}

/// Gives the head that comes next, with its empty line.
inline task<std::string> read_head(tcp::reader& from) {
  co_return std::string((co_await from.read_until("\r\n\r\n").or_fail()).text());
}

struct short_frame {
  unsigned first = 0;
  std::string key;
  std::string payload;
};

/// For one of at most 125 bytes.
inline task<short_frame> read_frame(tcp::reader& from) {
  const buffer start = co_await from.read_exactly(2).or_fail();
  if (start.empty()) co_return error(errc::unexpected_end, "no frame came");
  const auto second = std::to_integer<unsigned>(start.bytes()[1]);
  const std::size_t key_size = second > 127 ? 4 : 0;
  buffer rest;
  if (second != 0) rest = co_await from.read_exactly(key_size + (second & 127U)).or_fail();
  const std::string key(rest.text().substr(0, key_size));
  co_return short_frame{.first = std::to_integer<unsigned>(start.bytes()[0]),
                        .key = key,
                        .payload = xored(std::string(rest.text().substr(key_size)), key)};
}

inline task<> expect_close(tcp::reader& from, unsigned code) {
  const short_frame last = co_await read_frame(from).or_fail();
  EXPECT_EQ(last.first, fin | close_op);
  EXPECT_EQ(last.payload.substr(0, 2), code_bytes(code)) << last.payload;
}

inline task<> echo_messages(websocket::connection& peer) {
  for (;;) {
    std::optional<websocket::message> asked = co_await peer.read().or_fail();
    if (!asked) co_return;
    co_await peer.write(*std::move(asked)).or_fail();
  }
}

/// The next message's bytes, or "(closed)".
inline task<std::string> next_text(websocket::connection& peer) {
  const std::optional<websocket::message> came = co_await peer.read().or_fail();
  co_return std::string(came ? came->data.text() : "(closed)");
}

}  // namespace pinshard::test
