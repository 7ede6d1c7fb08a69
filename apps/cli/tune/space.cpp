// The usual settings, and the checks on those that the user picks.
#include "space.hpp"

#include "../common/refusal.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <sstream>

namespace tune {
namespace {

using namespace pinshard;
using cli::refusal;

/// Those that tend to matter most come first, in case time runs out. None changes what a client may
/// do, as a limit or a timeout would, and none keeps an idle server busy.
std::vector<setting> usual_settings(std::size_t cpus) {
  setting shards{.name = "shards"};
  for (const std::size_t count : {cpus * 3 / 4, cpus / 2, cpus / 4}) {
    const std::string value = std::to_string(count);
    if (count != 0 && std::ranges::count(shards.values, value) == 0) shards.values.push_back(value);
  }
  return {shards,
          {.name = "spin", .values = {"0", "50us", "1ms"}},
          {.name = "backend", .values = {"epoll"}},
          {.name = "steal", .values = {"off"}},
          {.name = "slice", .values = {"25us", "400us", "2ms"}},
          {.name = "rebalance", .values = {"off"}},
          {.name = "ring-entries", .values = {"128", "2048"}},
          {.name = "receive-buffers", .values = {"128", "8192"}},
          {.name = "max-turn", .values = {"100us", "2ms"}},
          {.name = "pool-size", .values = {"1MiB", "64MiB"}}};
}

bool needs_several_shards(const std::string& name) {
  return name == "shards" || name == "steal" || name == "rebalance";
}

/// Such a name is a key in TOML as it is.
bool is_a_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  });
}

/// What would override the setting's line in a file, if anything.
std::optional<std::string> fixed_by(const std::string& name, const words& command) {
  if (value_in(command, "--" + name)) return "the server's command";
  if (setting_of(command, name)) return variable_for(name);
  return std::nullopt;
}

result<setting> complete(setting chosen, const words& command, const offered_flags& offered,
                         std::span<const setting> usual) {
  const std::string name = chosen.name;
  if (!offered.contains(name)) return refusal("the server's --help does not list --{}", name);
  if (offered.at(name).empty()) return refusal("--{} takes no value, so it has none to try", name);
  if (const auto source = fixed_by(name, command)) {
    return refusal("{} sets {}, and would override the file: leave it out there", *source, name);
  }
  const auto known = std::ranges::find(usual, name, &setting::name);
  if (chosen.values.empty() && known != usual.end()) chosen.values = known->values;
  if (chosen.values.empty()) return refusal("give the values to try, as {}=A,B", name);
  return chosen;
}

}  // namespace

offered_flags flags_in_help(const std::string& help) {
  // Further in, it is a description that happens to wrap before a flag's name.
  constexpr std::size_t deepest_indent = 8;
  offered_flags offered;
  std::istringstream lines(help);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent > deepest_indent || line[indent] != '-') continue;
    const std::string usage = line.substr(indent, line.find("  ", indent) - indent);
    const std::size_t dashes = usage.find("--");
    if (dashes == std::string::npos) continue;
    const std::string rest = usage.substr(dashes + 2);
    const std::size_t gap = rest.find_first_of(" =");
    offered[rest.substr(0, gap)] = gap == std::string::npos ? "" : rest.substr(gap + 1);
  }
  return offered;
}

result<> add_setting(std::vector<setting>& chosen, std::string_view text) {
  if (text.starts_with("--")) text.remove_prefix(2);
  const std::size_t sign = text.find('=');
  const std::string name(text.substr(0, sign));
  if (!is_a_name(name) || text.ends_with('=')) {
    return refusal("{:?} is not NAME or NAME=VALUE,VALUE", text);
  }
  if (name == "listen" || name == "cpus" || name == "config") {
    return refusal("{} cannot be searched: give it in the server's command", name);
  }
  auto added = std::ranges::find(chosen, name, &setting::name);
  if (added == chosen.end()) added = chosen.insert(added, {.name = name});
  if (sign == std::string_view::npos) return {};
  for (const auto part : std::views::split(text.substr(sign + 1), ',')) {
    const std::string value(part.begin(), part.end());
    if (value.empty()) return refusal("{:?} has an empty value", text);
    if (!is_printable(value)) return refusal("{:?} is not printable UTF-8", value);
    if (std::ranges::count(added->values, value) == 0) added->values.push_back(value);
  }
  return {};
}

result<std::vector<setting>> plan_space(std::span<const setting> chosen, const words& command,
                                        const offered_flags& offered, std::size_t server_cpus) {
  const std::vector<setting> usual = usual_settings(server_cpus);
  std::vector<setting> space;
  for (const setting& each : chosen) {
    auto whole = complete(each, command, offered, usual);
    if (!whole) return whole.error().during("--vary");
    space.push_back(*std::move(whole));
  }
  if (!space.empty()) return space;

  for (const setting& each : usual) {
    if (server_cpus == 1 && needs_several_shards(each.name)) continue;
    if (offered.contains(each.name) && !fixed_by(each.name, command)) space.push_back(each);
  }
  if (!space.empty()) return space;
  return refusal(
      "nothing to search: the server's --help lists no shard setting that its command leaves "
      "open, so name some with --vary NAME=A,B");
}

}  // namespace tune
