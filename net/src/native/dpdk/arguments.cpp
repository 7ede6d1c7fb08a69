// Reads the user's arguments for DPDK's EAL, and completes them.
#include "arguments.hpp"

#include <unistd.h>

#include <algorithm>

namespace pinshard::detail::native::dpdk {
namespace {

/// The EAL takes any unambiguous start of a long option, and short options run together.
bool asks_for_help(std::string_view word, std::string_view previous) {
  if (word == "help") return previous.starts_with("--lo");
  if (word.starts_with("--lo")) return word.ends_with("=help");
  if (word.starts_with("--he")) return std::string_view("--help").starts_with(word);
  const std::size_t letter = word.find_first_not_of('v', 1);
  return word.starts_with('-') && letter != std::string_view::npos && word[letter] == 'h';
}

}  // namespace

word_list split(std::string_view text, std::string_view separators) {
  word_list parts;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length != 0) parts.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

result<word_list> read_arguments(std::string_view text) {
  constexpr std::string_view joined = "--vdev=";
  word_list words;
  for (std::string& word : split(text, " \t\r\n")) {
    if (word.starts_with(joined)) {
      words.emplace_back("--vdev");
      word.erase(0, joined.size());
    }
    if (asks_for_help(word, words.empty() ? std::string_view() : words.back())) {
      return error(errc::invalid_argument,
                   "DPDK's help is not available here: its options are listed at "
                   "https://doc.dpdk.org/guides/linux_gsg/linux_eal_parameters.html");
    }
    words.push_back(std::move(word));
  }
  return words;
}

bool has_option(const word_list& words, std::string_view name) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return word.starts_with(name); });
}

word_list with_defaults(const word_list& words, std::size_t megabytes) {
  // The prefix keeps this process out of the folder that other DPDK programs share.
  word_list all{"--no-telemetry", "--file-prefix=pinshard-" + std::to_string(getpid())};
  const bool small_pages = has_option(words, "--no-huge");
  if (small_pages || has_option(words, "--huge-unlink")) {
    all.emplace_back("--no-shconf");
  } else if (has_option(words, "--legacy-mem")) {
    all.insert(all.end(), {"--no-shconf", "--huge-unlink"});
  } else {
    all.emplace_back("--in-memory");
  }
  if (small_pages && !has_option(words, "-m") && !has_option(words, "--socket-mem")) {
    all.push_back("-m" + std::to_string(megabytes));
  }
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

}  // namespace pinshard::detail::native::dpdk
