// Walks from a shard's sources down through scopes and groups, and from each wait up its frames.
#include <pinshard/sched/detail/census.hpp>

#include <pinshard/sched/detail/shard.hpp>

#include <algorithm>

namespace pinshard::detail {

void task_source::enrol() noexcept {
  shard::current().task_sources().push_back(*this);
}

census census::of_this_shard() {
  shard& here = shard::current();
  census taken;
  taken.now_ = here.turn_time();
  // A scope does not know a task that is ready to run.
  here.ready_queue().for_each([&](const continuation& next) {
    if (const suspension* ready = next.as_suspension())
      taken.ready_[ready->caller().enclosing] = ready;
  });
  here.task_sources().for_each([&](const task_source& source) { taken.add_tree_of(source); });
  taken.ready_.clear();
  taken.waits_.clear();
  return taken;
}

void census::add_tree_of(const task_source& source) {
  const auto first = static_cast<std::uint32_t>(strands_.size());
  limit_ = std::min(first + most_for_a_source, max_strands);
  parent_ = no_parent;
  source.report_to(*this);
  // Breadth first, since groups may nest deeper than the stack would allow.
  for (parent_ = first; parent_ != waits_.size(); ++parent_) {
    if (const wait* pending = waits_[parent_]) pending->report_members(*this);
  }
}

void census::add(const scope& outermost, strand_origin origin) {
  if (strands_.size() == limit_) {
    ++left_out_;
    return;
  }
  sighting seen{.origin = origin, .parent = parent_};
  const suspension* suspended = nullptr;
  const wait* pending = nullptr;
  for (const scope* inner = &outermost; inner != nullptr; inner = seen.purpose.inner) {
    pending = inner->waiting_;
    if (pending == nullptr) {
      seen.waited = 0ns;
      if (const auto found = ready_.find(inner); found != ready_.end()) suspended = found->second;
      break;
    }
    suspended = pending;
    seen.purpose = pending->purpose();
    const auto units_now =
        static_cast<std::uint32_t>(now_.time_since_epoch().count() >> scope::time_unit_bits);
    seen.waited =
        duration(std::int64_t{units_now - inner->waiting_since_} << scope::time_unit_bits);
  }

  seen.first_frame = static_cast<std::uint32_t>(frames_.size());
  for (; suspended != nullptr && seen.frame_count != max_frames; ++seen.frame_count) {
    frames_.push_back(suspended->place());
    suspended = suspended->caller().owner->as_suspension();
  }
  strands_.push_back(seen);
  waits_.push_back(pending);
}

}  // namespace pinshard::detail
