// Joins the shards' censuses where one waits for another, and merges what is alike.
#include "task_tree.hpp"

#include "strand_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace pinshard::detail {
namespace {

/// What lies deeper is shown at this depth.
constexpr std::size_t deepest = 24;

struct strand_node {
  const census* taken;
  const census::sighting* seen;
  std::vector<std::size_t> children{};
  bool has_parent = false;
  bool found_its_work = false;
};

std::vector<strand_node> link_strands(std::span<const census> shards) {
  std::vector<strand_node> nodes;
  std::unordered_map<const task_source*, std::size_t> waiters;
  const auto link = [&](std::size_t parent, std::size_t child) {
    nodes[parent].children.push_back(child);
    nodes[child].has_parent = true;
  };
  for (const census& taken : shards) {
    const std::size_t first = nodes.size();
    for (const census::sighting& seen : taken.strands()) {
      if (seen.purpose.elsewhere != nullptr) waiters[seen.purpose.elsewhere] = nodes.size();
      nodes.push_back({.taken = &taken, .seen = &seen});
      if (seen.parent != census::no_parent) link(first + seen.parent, nodes.size() - 1);
    }
  }
  for (std::size_t each = 0; each != nodes.size(); ++each) {
    const auto waiter = waiters.find(nodes[each].seen->origin.source);
    if (waiter == waiters.end()) continue;
    link(waiter->second, each);
    nodes[waiter->second].found_its_work = true;
  }
  return nodes;
}

/// Strands that are alike, and whose parents are.
struct branch {
  using key = std::pair<std::string_view, std::string_view>;  // the label, and what it waits for

  branch* parent = nullptr;
  std::size_t depth = 0;
  std::size_t count = 0;
  std::size_t with_descendants = 0;
  duration longest = 0ns;
  duration shortest = forever;
  std::map<key, branch> twigs{};

  branch& add(key alike, duration waited) {
    branch& host = depth == deepest ? *parent : *this;
    branch& twig = host.twigs[alike];
    twig.parent = &host;
    twig.depth = host.depth + 1;
    ++twig.count;
    twig.longest = std::max(twig.longest, waited);
    twig.shortest = std::min(twig.shortest, waited);
    for (branch* above = &twig; above != nullptr; above = above->parent) ++above->with_descendants;
    return twig;
  }
};

void grow(branch& root, const std::vector<strand_node>& nodes, strand_labels& labels) {
  std::deque<std::pair<std::size_t, branch*>> pending;
  for (std::size_t each = 0; each != nodes.size(); ++each) {
    if (!nodes[each].has_parent) pending.emplace_back(each, &root);
  }
  for (; !pending.empty(); pending.pop_front()) {
    auto [index, place] = pending.front();
    const strand_node& node = nodes[index];
    const wait_purpose& purpose = node.seen->purpose;
    const std::string& label =
        labels.of(node.seen->origin, node.taken->frames_of(*node.seen), purpose);
    if (!label.empty()) place = &place->add({label, purpose.what}, node.seen->waited);
    for (const std::size_t child : node.children) pending.emplace_back(child, place);

    // No shard can look into a job that is queued or running, since any other may take it.
    if (purpose.job.line() != 0 && !node.found_its_work) {
      const std::string& job = labels.of({.kind = "job"}, std::span(&purpose.job, 1), {});
      place->add({job, "its turn, or runs"}, node.seen->waited);
    }
  }
}

std::string roughly(duration span) {
  const double seconds = std::chrono::duration<double>(span).count();
  if (span < 10s) return fmt::format("{:.2f}s", seconds);
  if (span < 10min) return fmt::format("{:.0f}s", seconds);
  return span < 10h ? fmt::format("{}min", span / 1min) : fmt::format("{}h", span / 1h);
}

template <class... Cells>
std::string row(const Cells&... cells) {
  return fmt::format("{:>7}  {:<17} {:>8} {:>8}  {}{}", cells...);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than `deepest`
void draw(const branch& parent, std::vector<std::string>& lines) {
  std::vector<const std::pair<const branch::key, branch>*> twigs;
  twigs.reserve(parent.twigs.size());
  for (const auto& each : parent.twigs) twigs.push_back(&each);
  std::ranges::sort(twigs, [](const auto* left, const auto* right) {
    return std::tie(right->second.with_descendants, left->first) <
           std::tie(left->second.with_descendants, right->first);
  });
  for (const auto* each : twigs) {
    const auto& [alike, twig] = *each;
    lines.push_back(row(twig.count, alike.second, roughly(twig.longest), roughly(twig.shortest),
                        std::string(2 * parent.depth, ' '), alike.first));
    draw(twig, lines);
  }
}

}  // namespace

std::vector<std::string> draw_task_tree(std::span<const census> shards, std::size_t max_lines) {
  strand_labels labels;
  branch root;
  grow(root, link_strands(shards), labels);

  std::vector<std::string> lines{row("count", "waiting for", "longest", "shortest", "", "task")};
  draw(root, lines);
  if (const std::size_t drawn = lines.size() - 1; drawn > max_lines) {
    lines.resize(1 + max_lines);
    lines.push_back(fmt::format("and {} more lines", drawn - max_lines));
  }
  std::size_t left_out = 0;
  for (const census& each : shards) left_out += each.left_out();
  if (left_out != 0) {
    lines.push_back(fmt::format("and at least {} more tasks, too many to look at", left_out));
  }
  return lines;
}

}  // namespace pinshard::detail
