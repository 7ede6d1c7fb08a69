// What a connection learns about its own segments, from the peer's ACKs and from routers.
#include "../wire/tcp.hpp"
#include "control_block.hpp"
#include "engine.hpp"

namespace pinshard::detail::native {
namespace {

// Every host takes this much, so a report of less is not believed.
constexpr std::uint16_t min_path_mtu = 576;

}  // namespace

/// Says whether the segment goes on to have its text taken.
bool control_block::take_ack(const segment& arrived) {
  const sequence acknowledged = arrived.acknowledges;
  // RFC 5961, section 5.
  if (send_next_ - acknowledged > in_flight() + widest_window_) {
    challenge();
    return false;
  }
  last_heard_ = engine_->now();
  if (arrived.stamps && arrived.number <= last_ack_sent_) peer_stamp_ = arrived.stamps->value;
  if (acknowledged < send_unacked_) return true;

  const bool advanced = acknowledged != send_unacked_;
  const bool fin_acknowledged = acknowledged - send_unacked_ > outgoing_.size();
  // Our last ACK was numbered too low, so the peer may have dropped it and the window that it gave.
  if (window_has_shrunk() && acknowledged > send_edge()) [[unlikely]] {
    want_ack();
  }
  const bool was_closed = send_window_ == 0;
  const bool window_moved = take_window(arrived, advanced);
  // A peer may answer probes for ever, but only while someone here is left to give up on it.
  if (advanced || (!orphaned() && (in_flight() == 0 || send_window_ == 0))) retries_ = 0;
  if (advanced) release_acknowledged(arrived);
  if (fin_acknowledged) return on_fin_acknowledged();
  // The peer dropped what met its closed window, and the timer may have grown long meanwhile.
  if (was_closed && window_moved && in_flight() != 0) [[unlikely]] {
    round_trip_.stop_backing_off();
    open_recovery().start_over(flight());
  }

  const bool duplicate = !advanced && !window_moved && arrived.length() == 0 && in_flight() != 0;
  if (recovery_ || (sacks_ ? arrived.sack_count != 0 : duplicate)) [[unlikely]] {
    look_for_losses(arrived, duplicate);
  }
  if (recovery_ || unsent() != 0) {
    want_output();
  } else if (settings_.keepalive_seconds != 0) {
    update_alarms();
  }
  return true;
}

/// Takes the window unless the segment is older than the last one that set it. One with the number
/// that we expect never counts as older, since a peer goes back to that when our window shrinks.
bool control_block::take_window(const segment& arrived, bool advanced) noexcept {
  const std::uint32_t window = std::uint32_t{arrived.window} << send_scale_;
  if (!advanced && arrived.number < window_number_ && arrived.number != receive_next_) return false;
  window_number_ = arrived.number;
  widest_window_ = std::max(widest_window_, window);
  return std::exchange(send_window_, window) != window;
}

void control_block::release_acknowledged(const segment& arrived) noexcept {
  const std::uint32_t count = arrived.acknowledges - send_unacked_;
  round_trip_.on_ack(arrived.acknowledges, engine_->now(), echoed_by(arrived));
  // Not the flight alone, which the ACKs of one turn drain before the flush can fill it again.
  const std::uint32_t demand = std::max(in_flight(), std::min(outgoing_.size(), send_window_));
  if (!recovery_ || !recovery_->fast()) congestion_.on_ack(count, demand, mss_);

  // A writer hears of room only once there is a good deal, so that it writes in large pieces.
  const std::uint32_t low_water = settings_.send_buffer / 4 * 3;
  const bool was_high = outgoing_.size() > low_water;
  drop_outgoing(std::min(count, outgoing_.size()));
  if ((was_high || awaits_room_) && outgoing_.size() <= low_water && send_room() != 0) {
    awaits_room_ = false;
    tell_user();
  }

  send_unacked_ = arrived.acknowledges;
  alarm_ = alarm::none;
  if (in_flight() != 0) set_alarm(alarm::retransmit, round_trip_.timeout());
}

std::optional<moment> control_block::echoed_by(const segment& arrived) const noexcept {
  if (!stamps_ || !arrived.stamps) return std::nullopt;
  return arrived.stamps->echo - stamp_offset_;
}

void control_block::look_for_losses(const segment& arrived, bool duplicate) {
  if (open_recovery().on_ack(flight(), arrived.sacks(), duplicate, mss_)) {
    engine_->tally().add(shard_counter::fast_recoveries);
    congestion_.on_fast_recovery(in_flight(), mss_);
  }
  if (recovery_->finished()) recovery_.reset();
}

recovery& control_block::open_recovery() {
  if (!recovery_) recovery_.reset(new recovery(flight(), sacks_));
  return *recovery_;
}

/// Says whether there can still be text to take.
bool control_block::on_fin_acknowledged() noexcept {
  recovery_.reset();
  if (state_ == tcp_state::last_ack) {
    finish(0);
    return false;
  }
  if (state_ == tcp_state::closing) {
    state_ = tcp_state::time_wait;
    rest();
    return false;
  }
  state_ = tcp_state::fin_wait_2;
  // An orphan comes to rest at the flush, since this segment may bring the peer's FIN as well.
  want_output();
  return true;
}

// RFC 1191. A report counts only if it quotes a number that is in flight (RFC 5927).
void control_block::on_too_large(sequence number, std::uint16_t mtu) noexcept {
  if (opening() || state_ == tcp_state::closed || number - send_unacked_ >= in_flight()) return;
  const std::size_t headers = ip_header_size + tcp_header_size + (stamps_ ? timestamps_size : 0);
  const auto fitting = static_cast<std::uint16_t>(std::max(mtu, min_path_mtu) - headers);
  if (fitting >= mss_) return;
  engine_->tally().add(shard_counter::path_mtu_cuts);
  mss_ = fitting;
  // The loss is no sign of congestion, so the window stays.
  open_recovery().start_over(flight());
  want_output();
}

// Once a connection is open these may be passing or forged, so only its own timer ends it.
void control_block::on_undeliverable(sequence number, int cause) noexcept {
  if (state_ == tcp_state::syn_sent && number == send_unacked_) finish(cause);
}

}  // namespace pinshard::detail::native
