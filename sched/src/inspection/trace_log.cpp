// Turns a shard's runs and pauses into events.
#include <pinshard/sched/detail/trace_log.hpp>

namespace pinshard::detail {

using kind = trace_event::kind;

void trace_log::begin(const shard_counters& tally, time_point until) noexcept {
  tally_ = &tally;
  until_ = until;
  for (std::size_t each = 0; each != counter_count; ++each)
    growth_of(static_cast<shard_counter>(each));
}

void trace_log::add_task(std::source_location function, time_point began,
                         time_point ended) noexcept {
  add({.what = kind::task, .began = began, .ended = ended, .function = function});
}

void trace_log::add_job(std::source_location function, time_point began,
                        time_point ended) noexcept {
  note_steals(began);
  add({.what = kind::job, .began = began, .ended = ended, .function = function});
}

void trace_log::add_pause(time_point began, time_point ended) noexcept {
  kind what = kind::io;
  if (growth_of(shard_counter::spins) != 0) what = kind::spin;
  const bool parked = growth_of(shard_counter::parks) + growth_of(shard_counter::lookouts) != 0;
  if (growth_of(shard_counter::sleeps) != 0) what = parked ? kind::park : kind::wait;
  add({.what = what, .began = began, .ended = ended});
  note_steals(ended);
}

void trace_log::note_steals(time_point now) noexcept {
  const auto stolen = static_cast<std::uint32_t>(growth_of(shard_counter::jobs_stolen));
  if (stolen != 0) add({.what = kind::steal, .jobs = stolen, .began = now, .ended = now});
}

void trace_log::add(const trace_event& event) noexcept {
  if (complete_) return;
  const std::size_t size = size_.load(std::memory_order_relaxed);
  events_[size] = event;
  size_.store(size + 1, std::memory_order_release);
  complete_ = size + 1 == events_.size() || event.ended >= until_;
}

std::uint64_t trace_log::growth_of(shard_counter which) noexcept {
  const std::uint64_t growth = (*tally_)[which] - seen_[which];
  seen_.add(which, growth);
  return growth;
}

}  // namespace pinshard::detail
