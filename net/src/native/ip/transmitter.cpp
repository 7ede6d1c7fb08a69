// Hands bursts to the device, and draws blank frames from its pool.
#include "transmitter.hpp"

#include <pinshard/net/log.hpp>

#include <algorithm>
#include <utility>

namespace pinshard::detail::native {

transmitter::~transmitter() {
  queue_->release(std::span(blanks_).first(blank_count_));
  queue_->release(std::span(ready_).first(ready_count_));
}

bool transmitter::make_room() noexcept {
  if (ready_count_ == burst) send_burst();
  if (ready_count_ == burst) return false;
  if (blank_count_ != 0) return true;

  blank_count_ = queue_->allocate(blanks_);
  const bool dry = blank_count_ == 0;
  if (!std::exchange(pool_dry_, dry) && dry) tally_->add(shard_counter::packet_shortages);
  return !dry;
}

void transmitter::send_burst() noexcept {
  const std::span<frame> waiting = std::span(ready_).first(ready_count_);
  const std::size_t taken = queue_->send(waiting);
  if (taken != 0) {
    tally_->add(shard_counter::packets_sent, taken);
    sent_in_turn_ += taken;
    link_lost_ = false;
    stalled_since_ = never;
    std::shift_left(waiting.begin(), waiting.end(), static_cast<std::ptrdiff_t>(taken));
    ready_count_ -= taken;
  } else if (link_lost_) {
    queue_->release(waiting);
    ready_count_ = 0;
  }
}

std::size_t transmitter::flush(time_point now) noexcept {
  if (ready_count_ != 0) send_burst();
  if (ready_count_ != 0) {
    stalled_since_ = std::min(stalled_since_, now);
    if (!link_lost_ && now - stalled_since_ >= max_stall) {
      link_lost_ = true;
      log_warning("the device takes no packets, so they are dropped until it does: check its link");
    }
  }
  return std::exchange(sent_in_turn_, 0);
}

}  // namespace pinshard::detail::native
