// When an overload begins and ends.
#include "shedder.hpp"

#include "../log_throttle.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/sched/detail/shard.hpp>

#include <algorithm>

namespace pinshard::detail {
namespace {

// A refusal costs its own I/O. If a request costs little more, refusing some frees no time for the
// rest, and would only turn slow answers into errors.
constexpr duration least_work_worth_refusing = 25us;
// So that a few long jobs, which take turns and hold nobody up, are no overload.
constexpr int jobs_always_allowed = 3;
// A request that has waited so long sends new connections to other shards, for as long again.
constexpr duration noticeable_delay = 10ms;

struct shedding final : shard_service {
  explicit shedding(shard& home) noexcept : judge(home.limits()) {}
  shedder judge;
  log_throttle warnings{1min};
};

}  // namespace

duration request_sighting::delay() const noexcept {
  // While the shard had nothing to do, the request waited for something else, such as the database
  // call of the one before it.
  return std::min(waited, now - busy_since) + behind_jobs;
}

bool shedder::should_shed(const request_sighting& seen) noexcept {
  ++spell_.later_requests;
  if (seen.delay() <= limits_.shed_delay) [[likely]] {
    if (seen.now - spell_.last_late > limits_.shed_delay) spell_.began = never;
    return false;
  }
  if (!still_overloaded(seen) && !begins_overload(seen)) return false;
  shedding_until_ = later_by(seen.now, limits_.shed_after);
  idle_time_at_refusal_ = seen.idle_time;
  return true;
}

/// Without the look at idle time, small bursts could keep an overload going for ever.
bool shedder::still_overloaded(const request_sighting& seen) const noexcept {
  return seen.now < shedding_until_ &&
         seen.idle_time - idle_time_at_refusal_ < limits_.shed_after / 4;
}

bool shedder::begins_overload(const request_sighting& seen) noexcept {
  if (spell_.began == never || spell_.began < seen.busy_since) {
    spell_ = {.began = seen.now, .last_late{}, .task_time_before = seen.task_time};
  }
  spell_.last_late = seen.now;
  if (seen.now - spell_.began < limits_.shed_after) return false;

  spell_.began = never;
  return seen.behind_jobs > limits_.shed_delay ||
         seen.task_time - spell_.task_time_before >=
             spell_.later_requests * least_work_worth_refusing;
}

bool should_shed_on(shard& home, time_point now, duration waited) noexcept {
  const duration limit = home.limits().shed_delay;
  const duration longest_job = limit / ((2 * jobs_always_allowed) + 1) * 2;
  auto& state = home.service<shedding>();
  const request_sighting seen{.now = now,
                              .waited = waited,
                              .behind_jobs = home.job_delay(longest_job),
                              .busy_since = home.load().busy_since(),
                              .task_time = home.load().task_time() + (now - home.turn_time()),
                              .idle_time = home.load().idle_time(now)};
  if (seen.delay() > noticeable_delay) home.load().note_behind(now + noticeable_delay);
  if (!state.judge.should_shed(seen)) [[likely]] {
    return false;
  }
  // Refusals are quick, but the next request that is admitted will not be.
  home.expect_slow_tasks();
  home.tally().add(shard_counter::requests_shed);
  if (state.warnings.allows(now)) {
    log_warning("overloaded, so requests that have waited for over {} are refused (--shed-delay)",
                format_duration(limit));
  }
  return true;
}

}  // namespace pinshard::detail
