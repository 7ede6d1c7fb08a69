// Reads the seeds' files, and mutates their inputs.
#include "seeds.hpp"

#include "input.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace pinshard::fuzz {
namespace {

using namespace std::string_view_literals;

std::string from_hex(std::string_view text) {
  std::string digits;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    digits += line.substr(0, line.find('#'));
  }
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

std::vector<seed> read_seeds(const std::filesystem::path& folder) {
  std::vector<seed> seeds;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const std::string text = (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
    std::string_view rest = text;
    const std::string_view check = take_line(rest);
    seeds.push_back(
        {.name = entry.path().lexically_relative(folder),
         .check = std::string(check),
         .input = entry.path().extension() == ".hex" ? from_hex(rest) : std::string(rest)});
  }
  std::ranges::sort(seeds, {}, &seed::name);
  return seeds;
}

}  // namespace

const std::vector<seed>& all_seeds() {
  static const std::vector<seed> seeds = read_seeds(PINSHARD_FUZZ_SEEDS);
  return seeds;
}

std::string mutant_of(const std::vector<std::string>& inputs, std::mt19937_64& random) {
  // Not a distribution, since those differ between standard libraries.
  const auto below = [&](std::size_t limit) { return random() % limit; };
  constexpr std::string_view delimiters = "\r\n\t :,;=#?%/[]{}\"-.019\0\xff"sv;
  std::string text = inputs[below(inputs.size())];
  for (std::size_t changes = 1 + below(4); changes != 0 && !text.empty(); --changes) {
    const std::size_t at = below(text.size());
    const std::size_t span = 1 + below(12);
    const std::string& donor = inputs[below(inputs.size())];
    switch (below(6)) {
      case 0:
        text.erase(at, span);
        break;
      case 1:
        text.insert(at, donor, below(donor.size() + 1), span);
        break;
      case 2:
        text.insert(at, 1, delimiters[below(delimiters.size())]);
        break;
      case 3:
        text[at] = static_cast<char>(below(256));
        break;
      default:
        text[at] = static_cast<char>(text[at] ^ (1 << below(8)));
    }
  }
  return text;
}

}  // namespace pinshard::fuzz
