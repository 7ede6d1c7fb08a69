// Reads the search list and ndots. c-ares reads them too, but its newer versions do not tell them.
#include "search_list.hpp"

#include "host_name.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <span>
#include <sstream>

namespace pinshard::detail {
namespace {

constexpr unsigned max_ndots = 15;

struct search_rules {
  std::vector<std::string> domains;
  unsigned ndots = 1;
};

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream text(line.substr(0, line.find_first_of("#;")));
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words;
}

void take_options(std::span<const std::string> options, search_rules& rules) {
  constexpr std::string_view prefix = "ndots:";
  for (const std::string& each : options) {
    if (!each.starts_with(prefix)) continue;
    std::from_chars(each.data() + prefix.size(), each.data() + each.size(), rules.ndots);
    rules.ndots = std::min(rules.ndots, max_ndots);
  }
}

/// Empty if its name has no dot.
std::string domain_of_this_machine() {
  std::array<char, HOST_NAME_MAX + 1> own{};
  if (gethostname(own.data(), own.size()) != 0) return {};
  const std::string name(own.data());
  return name.contains('.') ? name.substr(name.find('.') + 1) : std::string();
}

search_rules read_rules(std::istream& resolv_conf) {
  search_rules rules{.domains = {domain_of_this_machine()}};
  for (std::string line; std::getline(resolv_conf, line);) {
    const std::vector<std::string> words = words_of(line);
    if (words.size() < 2) continue;
    if (words[0] == "search") rules.domains.assign(words.begin() + 1, words.end());
    if (words[0] == "domain") rules.domains = {words[1]};
    if (words[0] == "options") take_options(words, rules);
  }
  if (const char* domains = std::getenv("LOCALDOMAIN")) rules.domains = words_of(domains);
  if (const char* options = std::getenv("RES_OPTIONS")) take_options(words_of(options), rules);
  return rules;
}

}  // namespace

std::vector<std::string> names_to_ask(const std::string& name, std::istream& resolv_conf) {
  if (name.ends_with('.')) return {name};
  const search_rules rules = read_rules(resolv_conf);
  std::vector<std::string> names;
  const auto add = [&](std::string_view domain) {
    if (domain.starts_with('.')) domain.remove_prefix(1);
    std::string whole = name + "." + std::string(domain);
    if (!whole.ends_with('.')) whole += '.';
    // One that has become too long cannot exist.
    const result<std::string> normal = normal_host_name(whole);
    if (normal && std::ranges::find(names, *normal) == names.end()) names.push_back(*normal);
  };
  if (std::ranges::count(name, '.') >= rules.ndots) add(".");
  for (const std::string& domain : rules.domains) add(domain);
  add(".");
  return names;
}

}  // namespace pinshard::detail
