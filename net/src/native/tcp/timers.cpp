// Retransmission, window probes, keepalive, delayed ACKs and TIME_WAIT, all on one timer.
//
// Traffic only notes when something is due. The timer is moved only to make it earlier, and catches
// up when it fires, so a busy connection hardly touches the wheel.
#include "control_block.hpp"
#include "engine.hpp"

#include <cerrno>

namespace pinshard::detail::native {
namespace {

constexpr std::uint32_t ack_delay_milliseconds = 40;

// With the backoff these last three minutes, one minute and about nine.
constexpr std::uint8_t syn_retries = 7;
constexpr std::uint8_t syn_ack_retries = 5;
constexpr std::uint8_t data_retries = 15;
// A stopping runtime waits for its data to arrive, but not long for a mere FIN.
constexpr std::uint8_t fin_retries_when_stopping = 2;
// Spread over as long again as the silence, as for a kernel socket.
constexpr std::uint8_t keepalive_probes = 3;

}  // namespace

void control_block::set_alarm(alarm kind, std::uint32_t milliseconds) noexcept {
  alarm_ = kind;
  due_ = engine_->now() + milliseconds;
  wake_by(due_);
}

/// For when all that can be sent has been.
void control_block::update_alarms() noexcept {
  if (receive_next_ != last_ack_sent_ && !ack_delayed_) {
    ack_delayed_ = true;
    wake_by(engine_->now() + ack_delay_milliseconds);
  }
  if (alarm_ == alarm::none) {
    if (in_flight() != 0) {
      set_alarm(alarm::retransmit, round_trip_.timeout());
    } else if (unsent() != 0) {
      set_alarm(alarm::probe_window, round_trip_.timeout());
    }
  }
  if (const std::optional<moment> next = next_alarm()) wake_by(*next);
}

std::optional<moment> control_block::next_alarm() const noexcept {
  if (alarm_ != alarm::none) return due_;
  if (settings_.keepalive_seconds == 0 || unacknowledged() != 0 || opening()) return std::nullopt;
  const std::uint32_t silence = settings_.keepalive_seconds * 1000U;
  return last_heard_ + silence + (retries_ * std::max(silence / keepalive_probes, 1000U));
}

void control_block::wake_by(moment time) noexcept {
  if (timer::linked() && wakes_at_ <= time) return;
  wakes_at_ = time;
  engine_->arm(*this, time);
}

void control_block::on_deadline() noexcept {
  if (ack_delayed_) want_ack();
  const std::optional<moment> next = next_alarm();
  if (!next) return;
  if (*next > engine_->now()) {
    wake_by(*next);
  } else if (ring()) {
    want_output();
  }
}

/// Says whether the connection goes on. The next alarm is set once this one's segment has left.
bool control_block::ring() noexcept {
  if (alarm_ == alarm::expire) {
    finish(0);
    return false;
  }
  if (retries_ >= max_retries()) {
    // A peer that is only cut off one way can still be told.
    opening() ? finish(ETIMEDOUT) : reset(ETIMEDOUT);
    return false;
  }
  ++retries_;
  const alarm rung = std::exchange(alarm_, alarm::none);
  if (rung != alarm::none) {
    round_trip_.back_off();
    // This may last, and others have better use for the device's packets.
    outgoing_.repay_loans();
    if (!opening()) tell_user();
  }
  if (rung != alarm::retransmit) {
    probe_due_ = true;
  } else if (opening()) {
    ack_due_ = true;
  } else {
    on_retransmission_timeout();
  }
  return true;
}

void control_block::on_retransmission_timeout() {
  engine_->tally().add(shard_counter::recovery_timeouts);
  congestion_.on_timeout(in_flight(), mss_, retries_ > 1);
  open_recovery().start_over(flight());
}

std::uint8_t control_block::max_retries() const noexcept {
  if (opening()) return unaccepted_ ? syn_ack_retries : syn_retries;
  if (unacknowledged() == 0) return keepalive_probes;
  return engine_->stopping() && outgoing_.size() == 0 ? fin_retries_when_stopping : data_retries;
}

// Each failed search takes seconds, so it counts as one retry.
void control_block::on_no_route() noexcept {
  if (state_ == tcp_state::closed) {
    leave_engine();
  } else if (opening() || engine_->stopping() || ++retries_ > data_retries) {
    finish(EHOSTUNREACH);
  } else {
    want_output();
  }
}

}  // namespace pinshard::detail::native
