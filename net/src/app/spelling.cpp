// Ranks names by their edit distance.
#include "spelling.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace pinshard::detail {
namespace {

constexpr std::size_t max_slips = 2;

std::string folded(std::string_view name) {
  std::string plain(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  for (char& letter : plain) {
    if (letter == '_') letter = '-';
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return plain;
}

/// Insertions, deletions, replacements and swaps of neighbours count as one each.
std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, above[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

suggestion nearest(std::string_view typed, std::span<const std::string> names) {
  const std::string wanted = folded(typed);
  const std::size_t slips = std::clamp<std::size_t>(wanted.size() / 3, 1, max_slips);
  suggestion best;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const std::string& name : names) {
    const std::string candidate = folded(name);
    std::size_t edits = edits_between(wanted, candidate);
    // Half a name, such as "drain", is many edits away from the whole and still means it.
    if (wanted.size() > max_slips && candidate.contains(wanted)) {
      edits = std::min(edits, max_slips);
    }
    if (edits >= fewest) continue;
    fewest = edits;
    best = {.name = name, .likely = edits <= slips};
  }
  return best;
}

}  // namespace pinshard::detail
