// Words, blanks and whole files.
#include "text.hpp"

#include "../common/refusal.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

constexpr std::string_view blanks = " \t\r";

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text = trimmed(text.substr(word.size()));
  return word;
}

bool same_word(std::string_view one, std::string_view other) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(one, other, {}, lower, lower);
}

// In pieces, because a pipe has no size to ask for.
result<std::string> read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  for (std::array<char, 16'384> piece{}; file;) {
    file.read(piece.data(), piece.size());
    contents.append(piece.data(), static_cast<std::size_t>(file.gcount()));
    if (contents.size() > largest_input) return refusal("{:?} is larger than 64MiB", path);
  }
  if (file.eof()) return contents;
  const error cause = error::from_errno(errno);
  return cause.during(fmt::format("cannot read {:?}", path));
}

}  // namespace load
