// Waits and computes for as long as the flags say.
#include "workload.hpp"

#include <pinshard/sched/job.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/time.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace echo {
namespace {

using namespace pinshard;

/// Keeps the core busy for at least `span`, and says for how long.
duration burn(duration span) {
  const time_point start = now();
  duration spent = 0ns;
  while (spent < span) spent = now() - start;
  return spent;
}

/// Counts only the time for which it runs, not that for which it is queued.
job<> compute(duration span) {
  constexpr duration between_checkpoints = 10us;
  while ((span -= burn(std::min(span, between_checkpoints))) > 0ns) co_await checkpoint();
}

bool by_chance(double probability) {
  return std::ldexp(static_cast<double>(random_bits() >> 11U), -53) < probability;
}

}  // namespace

void workload::add_flags(flag_set& flags) {
  flags.add("--wait", wait, "how long each request waits, as for a database");
  flags.add("--work", work, "how long each request computes");
  flags.add("--work-fraction", work_fraction, "the share of requests that compute, from 0 to 1", 0,
            1);
  flags.add("--inline", work_inline,
            "compute in the connection's own task, not in a job that can be stolen");
  flags.add("--rounds", rounds, "how many times each request waits and computes", 1, 1'000'000);
}

bool workload::empty() const noexcept {
  return wait == 0ns && work == 0ns;
}

task<> workload::perform() const {
  const bool computes = work > 0ns && by_chance(work_fraction);
  for (unsigned round = 0; round != rounds; ++round) {
    if (wait > 0ns) co_await sleep_for(wait).or_fail();
    if (!computes) continue;
    if (work_inline) {
      burn(work);
    } else {
      co_await offload(compute, work).or_fail();
    }
  }
}

}  // namespace echo
