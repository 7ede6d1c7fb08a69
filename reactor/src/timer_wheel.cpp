// Places timers in the wheel and takes them out.
#include <pinshard/reactor/detail/timer_wheel.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace pinshard::detail {

void timer_wheel::arm(timer& alarm, time_point deadline) noexcept {
  alarm.tick_ = timer::tick_at_or_after(deadline);
  arm(alarm);
}

void timer_wheel::arm(timer& alarm) noexcept {
  constexpr std::uint64_t last_tick = timer::nanoseconds_of(never) >> timer::tick_bits;
  alarm.disarm();
  if (alarm.tick_ > last_tick) return;
  alarm.tick_ = std::max(alarm.tick_, tick_);
  place(alarm);
  quiet_until_ = std::min(quiet_until_, time_point(duration(alarm.tick_ << timer::tick_bits)));
}

void timer_wheel::place(timer& alarm) noexcept {
  const auto highest_difference = std::bit_width((alarm.tick_ ^ tick_) | 1U) - 1;
  const unsigned level = static_cast<unsigned>(highest_difference) / digit_bits;
  const std::uint64_t digit = (alarm.tick_ >> (level * digit_bits)) % slots_per_level;

  slot& home = slots_[level][digit];
  home.earliest = home.timers.empty() ? alarm.tick_ : std::min(home.earliest, alarm.tick_);
  home.timers.push_back(alarm);
  occupied_slots_[level] |= std::uint64_t{1} << digit;
  occupied_levels_ |= 1U << level;
}

timer_wheel::slot* timer_wheel::first_occupied() noexcept {
  while (occupied_levels_ != 0) {
    const auto level = static_cast<unsigned>(std::countr_zero(occupied_levels_));
    std::uint64_t& occupied = occupied_slots_[level];
    if (occupied == 0) std::unreachable();  // a level's bit is cleared with its last slot's
    slot& first = slots_[level][static_cast<unsigned>(std::countr_zero(occupied))];
    if (!first.timers.empty()) return &first;
    occupied &= occupied - 1;
    if (occupied == 0) occupied_levels_ &= occupied_levels_ - 1;
  }
  return nullptr;
}

std::size_t timer_wheel::expire(time_point now) noexcept {
  // The wheel only ever moves to the earliest tick of its first slot. That changes no digit above
  // the slot's level, so every timer in another slot is still where it belongs.
  const std::uint64_t target = timer::nanoseconds_of(now) >> timer::tick_bits;
  intrusive_list<timer> due;
  for (slot* first = first_occupied(); first != nullptr && first->earliest <= target;
       first = first_occupied()) {
    tick_ = first->earliest;
    intrusive_list<timer> falling;
    falling.splice_back(first->timers);
    while (!falling.empty()) {
      timer& alarm = falling.pop_front();
      if (alarm.tick_ == tick_) {
        due.push_back(alarm);
      } else {
        place(alarm);
      }
    }
  }

  std::size_t fired = 0;
  for (; !due.empty(); ++fired) due.pop_front().on_deadline();
  return fired;
}

time_point timer_wheel::next_deadline() noexcept {
  const slot* first = first_occupied();
  quiet_until_ =
      first != nullptr ? time_point(duration(first->earliest << timer::tick_bits)) : never;
  return quiet_until_;
}

}  // namespace pinshard::detail
