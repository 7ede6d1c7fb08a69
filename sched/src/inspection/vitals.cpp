// Counts and times requests, a turn's worth at once.
#include <pinshard/sched/detail/vitals.hpp>

#include "../running_shard.hpp"

#include <pinshard/sched/metrics.hpp>

#include <span>
#include <utility>

namespace pinshard {

metrics::request_timer::request_timer() noexcept {
  detail::require(detail::running_shard != nullptr, "a request_timer is for tasks");
  began_ = detail::running_shard->turn_time();
}

metrics::request_timer::~request_timer() {
  detail::running_shard->vitals().end_request(began_);
}

namespace detail {

void shard_vitals::add_cohort(time_point began) noexcept {
  if (ended_count_ == ended_.size()) run();
  ended_[ended_count_++] = {.began = began, .size = 1};
  running_shard->at_end_of_turn(*this);
}

void shard_vitals::run() noexcept {
  shard& here = *running_shard;
  for (const cohort& each : std::span(ended_).first(std::exchange(ended_count_, 0))) {
    request_time.add(here.turn_time() - each.began, each.size);
    here.tally().add(shard_counter::requests, each.size);
  }
}

}  // namespace detail
}  // namespace pinshard
