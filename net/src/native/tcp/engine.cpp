// Brings segments to their connections, and gives each its turn to send.
#include "engine.hpp"

#include "../wire/tcp.hpp"

#include <cerrno>

namespace pinshard::detail::native {

engine::engine(carrier& link, timer_wheel& timers, shard_counters& tally, queue_budget& memory,
               const secrets& keys, std::uint16_t mtu, const native_limits& limits)
    : link_(&link),
      timers_(&timers),
      tally_(&tally),
      memory_(&memory),
      link_mss_(static_cast<std::uint16_t>(mtu - ip_header_size - tcp_header_size)),
      keys_(keys),
      table_(keys.table_key()),
      limits_(limits),
      reassembly_allowance_(limits.reassembly_limit) {}

engine::~engine() {
  table_.for_each([](const control_block& each) { delete &each; });
}

void engine::set_time(time_point time) noexcept {
  time_ = time;
  now_ = {static_cast<std::uint32_t>(time.time_since_epoch() / 1ms)};
}

void engine::arm(timer& alarm, moment deadline) noexcept {
  const time_point this_millisecond = std::chrono::floor<std::chrono::milliseconds>(time_);
  timers_->arm(alarm, this_millisecond + std::chrono::milliseconds(deadline.beyond(now_)));
}

bool engine::take(const segment& arrived) {
  control_block* found = table_.find(arrived.path);
  if (found == nullptr) return false;
  if (arrived.has(segment::syn)) [[unlikely]] {
    const ended_stream old{.path = arrived.path, .end = found->next_to_send()};
    if (found->make_way_for(arrived)) {
      last_reused_ = old;
      return false;
    }
  }
  found->take(arrived);
  return true;
}

// A fast stream outruns the clock (RFC 9293, section 3.6.1).
sequence engine::initial_sequence(const flow& path) noexcept {
  const sequence by_the_clock = keys_.initial_sequence(path, time_);
  const std::optional<ended_stream> old = std::exchange(last_reused_, std::nullopt);
  return old && old->path == path ? std::max(by_the_clock, old->end) : by_the_clock;
}

void engine::take_unclaimed(const segment& arrived) {
  if (listening_port* listener = listener_on(arrived.path)) {
    listener->take(arrived);
  } else {
    refuse(arrived);
  }
}

// RFC 9293, section 3.10.7.1.
void engine::refuse(const segment& arrived) noexcept {
  if (arrived.has(segment::rst)) return;
  segment answer{.path = arrived.path, .flags = segment::rst};
  if (arrived.has(segment::ack)) {
    answer.number = arrived.acknowledges;
  } else {
    answer.flags |= segment::ack;
    answer.acknowledges = arrived.number + arrived.length();
  }
  tally_->add(shard_counter::resets_sent);
  link_->reply(answer);
}

void engine::flush() noexcept {
  while (has_output() && link_->has_room()) {
    control_block& next = wanting_to_send_.pop_front();
    const send_outcome outcome = next.send_due();
    if (outcome == send_outcome::no_room) wanting_to_send_.push_back(next);
    if (outcome == send_outcome::no_route) wanting_a_route_.push_back(next);
  }
}

void engine::on_search_ended(const std::function<bool(ipv4)>& failed) noexcept {
  while (!wanting_a_route_.empty()) {
    control_block& next = wanting_a_route_.pop_front();
    if (failed(next.path().remote)) {
      next.on_no_route();
    } else {
      wanting_to_send_.push_back(next);
    }
  }
}

void engine::reset_all() noexcept {
  table_.for_each([](control_block& each) { each.reset(ECONNABORTED); });
}

void engine::add(control_block& opened) {
  table_.insert(opened);
  link_->on_opened(opened.path());
}

void engine::remove(control_block& ended, bool was_resting) noexcept {
  if (was_resting) --resting_;
  table_.erase(ended);
  link_->on_closed(ended.path());
}

bool engine::begin_rest() noexcept {
  if (resting_ == limits_.max_time_wait) {
    tally_->add(shard_counter::time_wait_skips);
    return false;
  }
  ++resting_;
  return true;
}

void engine::set_listener(std::uint16_t port, listening_port* listener) {
  if (listener == nullptr) {
    listeners_.erase(port);
  } else {
    listeners_[port] = listener;
  }
}

listening_port* engine::listener_on(const flow& path) const noexcept {
  const auto found = listeners_.find(path.local_port);
  return found != listeners_.end() && found->second->serves(path.local) ? found->second : nullptr;
}

}  // namespace pinshard::detail::native
