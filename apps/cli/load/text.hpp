// Small tools for reading what the user wrote.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace load {

/// Of a request's bytes, and of any file that the tool reads.
inline constexpr std::size_t largest_input = std::size_t{64} << 20U;

/// Without blanks at either end.
[[nodiscard]] std::string_view trimmed(std::string_view text);
/// Removes the first word from `text`, and the blanks after it.
std::string_view take_word(std::string_view& text);
/// Whatever the case of their letters.
[[nodiscard]] bool same_word(std::string_view one, std::string_view other);

/// Blocks, so it is not for a shard.
pinshard::result<std::string> read_file(const std::string& path);

}  // namespace load
