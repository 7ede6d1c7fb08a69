// What a task can ask about its shard and the others.
#include <pinshard/sched/shards.hpp>

#include "runtime_commons.hpp"
#include "stealing/job_scheduler.hpp"

namespace pinshard {

unsigned this_shard() noexcept {
  return detail::shard::current().index();
}

unsigned shard_count() noexcept {
  return detail::shard::current().shard_count();
}

const shard_counters& counters_of(unsigned shard) noexcept {
  return detail::shard::current().sibling(shard).tally();
}

queue_depths queue_depths_of(unsigned shard) noexcept {
  return detail::queue_depths_of(detail::shard::current().sibling(shard));
}

queue_depths detail::queue_depths_of(shard& asked) noexcept {
  return {.jobs = asked.jobs().queued(),
          .global_jobs = asked.jobs().queued_globally(),
          .blocking_calls = asked.commons().blocking.queued()};
}

void detail::require_a_task(const char* complaint) noexcept {
  shard::current().require_current(complaint);
}

std::uint64_t random_bits() noexcept {
  return detail::shard::current().random_bits();
}

}  // namespace pinshard
