// Reads and matches patterns of statuses.
#include "status_set.hpp"

#include "../../common/refusal.hpp"
#include "../text.hpp"

#include <algorithm>
#include <ranges>

namespace load {
namespace {

bool is_pattern(std::string_view text) {
  return text.size() == 3 && text.front() >= '1' && text.front() <= '9' &&
         text.find_first_not_of("0123456789x") == std::string_view::npos;
}

}  // namespace

pinshard::result<status_set> status_set::parse(std::string_view text) {
  std::vector<std::string> patterns;
  for (const auto part : std::views::split(text, ',')) {
    patterns.emplace_back(trimmed({part.begin(), part.end()}));
  }
  if (patterns.empty() || !std::ranges::all_of(patterns, is_pattern)) {
    return cli::refusal("{:?} is not a list of statuses, such as 200 or 2xx,404", text);
  }
  return status_set(std::move(patterns));
}

bool status_set::contains(int status) const {
  const auto fits = [](char wanted, char digit) { return wanted == 'x' || wanted == digit; };
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return std::ranges::equal(pattern, std::to_string(status), fits);
  });
}

std::string status_set::to_string() const {
  return fmt::to_string(fmt::join(patterns_, " or "));
}

}  // namespace load
