// Words, numbers and escapes.
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace doctor {
namespace {

bool is_printable(char letter) {
  return letter >= ' ' && letter <= '~';
}

bool means_nothing_to_a_shell(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("_-+=.,:/@").contains(letter);
}

std::string escaped(std::string_view text, std::string_view also) {
  std::string safe;
  for (const char letter : text) {
    if (is_printable(letter) && !also.contains(letter)) {
      safe += letter;
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return safe;
}

}  // namespace

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  return escaped(text, "");
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, means_nothing_to_a_shell)) {
    return std::string(text);
  }
  if (std::ranges::all_of(text, is_printable) && !text.contains('\'')) {
    return fmt::format("'{}'", text);
  }
  return fmt::format("$'{}'", escaped(text, "'\\"));
}

}  // namespace doctor
