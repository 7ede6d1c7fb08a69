// Parses arrays and inline commands, and spells replies.
#include "protocol.hpp"

#include <fmt/compile.h>

#include <array>
#include <cctype>
#include <charconv>

namespace kv {
namespace {

error malformed(const std::string& how) {
  return {errc::protocol_error, "Protocol error: " + how};
}

void append_number(buffer& output, char type, std::int64_t number) {
  std::array<char, 24> text{};
  const char* end = fmt::format_to(text.data(), FMT_COMPILE("{}{}\r\n"), type, number);
  output.append(std::string_view(text.data(), end));
}

bool is_blank(char letter) {
  return std::isspace(static_cast<unsigned char>(letter)) != 0;
}

char take(std::string_view& rest) {
  const char first = rest.front();
  rest.remove_prefix(1);
  return first;
}

/// What follows a backslash between double quotes.
char take_escape(std::string_view& rest) {
  const char letter = take(rest);
  const std::string_view digits = rest.substr(0, 2);
  unsigned char byte = 0;
  if (letter == 'x' && digits.size() == 2 &&
      std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
    rest.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const std::size_t known = std::string_view("nrtba").find(letter);
  return known == std::string_view::npos ? letter : "\n\r\t\b\a"[known];
}

/// One word of an inline command, without its quotes. Nothing if they do not balance.
std::optional<std::string> take_word(std::string_view& rest) {
  std::string word;
  char quote = 0;
  while (!rest.empty() && (quote != 0 || !is_blank(rest.front()))) {
    const char letter = take(rest);
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      return rest.empty() || is_blank(rest.front()) ? std::optional(word) : std::nullopt;
    } else if (letter == '\\' && quote != 0 && !rest.empty() && (quote == '"' || rest[0] == '\'')) {
      word += take_escape(rest);
    } else {
      word += letter;
    }
  }
  return quote == 0 ? std::optional(word) : std::nullopt;
}

}  // namespace

void append_reply(buffer& output, const reply& answer) {
  if (const auto* number = std::get_if<std::int64_t>(&answer)) {
    return append_number(output, ':', *number);
  }
  if (const auto* line = std::get_if<std::string>(&answer)) {
    output.append(*line);
  } else if (const auto* found = std::get_if<value>(&answer)) {
    append_number(output, '$', std::ssize(found->bytes));
    output.append(found->bytes);
  } else {
    output.append("$-1");
  }
  output.append("\r\n");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  if (text.starts_with("-0") || (text.starts_with('0') && text.size() > 1)) return {};
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end()) return {};
  return number;
}

void command_reader::feed(buffer more) {
  if (input_.empty()) {
    input_ = std::move(more);
  } else {
    input_.append(more.bytes());
  }
}

result<command> command_reader::next() {
  words_.clear();
  while (words_.empty() && start_ < input_.size()) {  // an empty command gets no reply
    const result<bool> whole = input_.text()[start_] == '*' ? read_array() : read_inline();
    if (!whole) return whole.error();
    if (!*whole) break;
    for (const auto& [offset, size] : extents_) {
      words_.push_back(input_.text().substr(start_ + offset, size));
    }
    extents_.clear();
    start_ = position_;
  }
  return command(words_);
}

void command_reader::forget_commands() {
  if (start_ == input_.size()) {
    *this = command_reader(limit_);
  } else {
    input_.remove_prefix(start_);
    position_ -= std::exchange(start_, 0);
  }
}

result<bool> command_reader::read_line(std::string_view& line) {
  const std::string_view rest = input_.text().substr(position_, longest_line);
  const std::size_t end = rest.find('\n');
  if (end == std::string_view::npos) {
    if (rest.size() == longest_line) return malformed("too big inline request");
    return false;
  }
  line = rest.substr(0, end);
  if (line.ends_with('\r')) line.remove_suffix(1);
  position_ += end + 1;
  return true;
}

result<bool> command_reader::read_inline() {
  std::string_view rest;
  if (result<bool> found = read_line(rest); !found || !*found) return found;
  if (position_ - start_ > limit_) return malformed("the command is over --command-limit");
  // A word is never longer than it was typed, so the words can overwrite the line.
  char* const line = reinterpret_cast<char*>(input_.bytes().data()) + start_;
  for (std::size_t used = 0;;) {
    while (!rest.empty() && is_blank(rest.front())) rest.remove_prefix(1);
    if (rest.empty()) return true;
    const std::optional<std::string> word = take_word(rest);
    if (!word) return malformed("unbalanced quotes in request");
    extents_.emplace_back(used, word->size());
    used += word->copy(line + used, word->size());
  }
}

result<bool> command_reader::read_array() {
  std::string_view line;
  if (position_ == start_) {
    if (result<bool> found = read_line(line); !found || !*found) return found;
    const std::optional<std::int64_t> count = to_integer(line.substr(1));
    if (!count) return malformed("invalid multibulk length");
    if (*count > max_words) return malformed(fmt::format("more than {} words", max_words));
    missing_ = *count;
  }
  for (; missing_ > 0; --missing_) {
    const std::size_t header = position_;
    if (result<bool> found = read_line(line); !found || !*found) return found;
    if (const char type = input_.text()[header]; type != '$') {
      return malformed(fmt::format("expected '$', got '{}'", is_blank(type) ? ' ' : type));
    }
    const std::int64_t claimed = to_integer(line.substr(1)).value_or(-1);
    if (claimed < 0) return malformed("invalid bulk length");
    const auto size = static_cast<std::size_t>(claimed);
    const std::size_t end = position_ + size + 2;
    if (end - start_ > limit_) return malformed("the command is over --command-limit");
    if (end > input_.size()) {
      position_ = header;
      return false;
    }
    if (input_.text().substr(end - 2, 2) != "\r\n") return malformed("a word is over its length");
    extents_.emplace_back(position_ - start_, size);
    position_ = end;
  }
  return true;
}

}  // namespace kv
