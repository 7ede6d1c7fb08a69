// Reads commands and writes replies in Redis's protocol, RESP2.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/result.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kv {

using namespace pinshard;

struct nil {};
/// Stored bytes never change, so a reply can share them with the store, from any shard.
struct value {
  std::string_view bytes;
  std::shared_ptr<const char[]> owner{};
};
/// The string is a line that begins with its type, such as "+OK".
using reply = std::variant<nil, std::string, std::int64_t, value>;
using command = std::span<const std::string_view>;

void append_reply(buffer& output, const reply& answer);

/// As strict as Redis: no blank, plus sign or leading zero.
std::optional<std::int64_t> to_integer(std::string_view text);

/// Cuts one connection's bytes into commands. It goes on where it stopped, however they arrive.
class command_reader {
 public:
  static constexpr std::int64_t max_words = 65'536;
  static constexpr std::size_t longest_line = 65'536;

  explicit command_reader(std::size_t command_limit) noexcept : limit_(command_limit) {}

  void feed(buffer more);
  /// An empty command means that more bytes are needed. The span lasts until the next call, and
  /// its words until forget_commands(). After a failure the connection is of no more use.
  result<command> next();
  /// Frees all but the command that is still arriving.
  void forget_commands();
  [[nodiscard]] bool empty() const noexcept { return input_.empty(); }

 private:
  // Each gives false if it needs more bytes.
  result<bool> read_inline();
  result<bool> read_array();
  result<bool> read_line(std::string_view& line);

  std::size_t limit_;
  buffer input_;
  std::size_t start_ = 0;     // of the command that is being read
  std::size_t position_ = 0;  // of what is read next
  std::int64_t missing_ = 0;  // how many words its array still lacks
  std::vector<std::pair<std::size_t, std::size_t>> extents_;  // from start_, since input_ may move
  std::vector<std::string_view> words_;
};

}  // namespace kv
