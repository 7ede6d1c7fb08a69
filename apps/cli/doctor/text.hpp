// Takes the kernel's text apart, and makes it safe to show and to paste.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace doctor {

/// Leaves out empty pieces.
[[nodiscard]] std::vector<std::string> split(std::string_view text,
                                             std::string_view separators = " \t");
/// The digits at the start of `text`.
[[nodiscard]] std::optional<std::uint64_t> leading_number(std::string_view text);
/// "1 shard" or "2 shards".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// With \xNN for each byte that is not printable ASCII.
[[nodiscard]] std::string printable(std::string_view text);
/// One word, in printable ASCII, that a shell reads back as exactly `text`.
[[nodiscard]] std::string shell_word(std::string_view text);

}  // namespace doctor
