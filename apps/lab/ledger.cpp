// Adds counts up.
#include "ledger.hpp"

#include <algorithm>

namespace lab {

void burst_counts::add(const burst_counts& more) {
  runs += more.runs;
  for (std::size_t i = 0; i != callers.size(); ++i) callers[i] += more.callers[i];
  depth = std::max(depth, more.depth);
  wall_time += more.wall_time;
  wall_times.insert(wall_times.end(), more.wall_times.begin(), more.wall_times.end());
}

void ledger::note_burst(variant kind, const burst_counts& counts) {
  burst_counts& total = bursts[static_cast<std::size_t>(kind)];
  total.add(counts);
  if (total.wall_times.size() > burst_counts::max_wall_times) total.wall_times.pop_front();
}

ledger ledger::sum(ledger total, const ledger& more) {
  for (std::size_t i = 0; i != variants.size(); ++i) total.bursts[i].add(more.bursts[i]);
  total.computations += more.computations;
  return total;
}

}  // namespace lab
