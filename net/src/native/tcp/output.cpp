// Decides what a connection sends, and makes the segments.
#include "control_block.hpp"
#include "engine.hpp"

namespace pinshard::detail::native {

using enum send_outcome;

void control_block::want_output() noexcept {
  engine_->queue_for_output(*this);
}

void control_block::want_ack() noexcept {
  ack_due_ = true;
  want_output();
}

/// For ACKs that the peer counts, which must not be merged at the end of the turn.
void control_block::ack_at_once() noexcept {
  if (opening() || send_ack() != sent) want_ack();
}

send_outcome control_block::send_due() noexcept {
  if (state_ == tcp_state::closed) return send_reset();
  send_outcome outcome = opening() ? send_syn() : send_data();
  if (outcome == sent && (ack_due_ || probe_due_)) outcome = send_ack();
  if (outcome != sent) return outcome;
  if (state_ == tcp_state::fin_wait_2 && orphaned() && !resting_) {
    rest();
  } else {
    update_alarms();
  }
  return sent;
}

send_outcome control_block::send_reset() noexcept {
  const segment header{.path = path_,
                       .number = send_next_,
                       .acknowledges = receive_next_,
                       .flags = segment::rst | segment::ack};
  const send_outcome outcome = engine_->link().send(header, {});
  if (outcome != sent) return outcome;
  engine_->tally().add(shard_counter::resets_sent);
  leave_engine();
  return sent;
}

send_outcome control_block::send_syn() noexcept {
  if (!ack_due_) return sent;
  segment header{.number = send_unacked_,
                 .window = first_window(settings_),
                 .flags = segment::syn,
                 .offer = our_offer(settings_, engine_->link_mss(), scales_, sacks_)};
  const send_outcome outcome = transmit(header, {});
  if (outcome != sent) return outcome;
  if (retries_ == 0 && alarm_ == alarm::none) {
    round_trip_.on_sent(send_next_, engine_->now());
  } else {
    round_trip_.on_resent();
    engine_->tally().add(shard_counter::retransmissions);
  }
  return sent;
}

send_outcome control_block::send_data() noexcept {
  if (!recovery_) [[likely]] {
    return send_new();
  }
  send_outcome outcome = send_lost();
  if (outcome == sent) outcome = send_new();
  if (outcome == sent && congestion_room() >= mss_ && recovery_->presume_holes_lost()) {
    outcome = send_lost();
  }
  return outcome;
}

send_outcome control_block::send_lost() noexcept {
  while (const std::optional<sequence_range> lost = recovery_->next_lost(mss_)) {
    if (!recovery_->urgent() && congestion_room() < lost->size()) break;
    if (const send_outcome outcome = send_range(*lost); outcome != sent) return outcome;
    // The timer is for the oldest segment, so it starts anew with that segment's new copy.
    if (lost->begin == send_unacked_) set_alarm(alarm::retransmit, round_trip_.timeout());
    recovery_->on_resent(*lost, send_next_);
    round_trip_.on_resent();
    engine_->tally().add(shard_counter::retransmissions);
  }
  return sent;
}

send_outcome control_block::send_new() noexcept {
  if (unsent() == 0) return sent;
  const moment now = engine_->now();
  if (in_flight() == 0 && now - last_sent_ > round_trip_.timeout()) {
    congestion_.on_restart(mss_);
  }
  while (const std::uint32_t size = worth_sending()) {
    const sequence_range part{.begin = send_next_, .end = send_next_ + size};
    if (const send_outcome outcome = send_range(part); outcome != sent) return outcome;
    send_next_ = part.end;
    last_sent_ = now;
    probe_due_ = false;
    round_trip_.on_sent(part.end, now);
    if (alarm_ == alarm::probe_window) round_trip_.stop_backing_off();
    if (alarm_ != alarm::retransmit) set_alarm(alarm::retransmit, round_trip_.timeout());
  }
  return sent;
}

/// How many sequence numbers the next new segment takes, or 0 if it is better to wait: Nagle's
/// algorithm, and the sender's part in avoiding silly windows (RFC 9293, section 3.8.6.2.1).
std::uint32_t control_block::worth_sending() const noexcept {
  const std::uint32_t waiting = unsent();
  if (waiting == 0) return 0;
  const std::uint32_t whole = waiting <= mss_ + (fin_queued() ? 1U : 0U) ? waiting : mss_;
  const std::uint32_t offered = send_edge().beyond(send_next_);
  const std::uint32_t size = std::min(whole, offered);
  // A FIN does not count against the congestion window.
  if (std::min<std::uint32_t>(size, mss_) > congestion_room()) return 0;
  if (size >= mss_ || probe_due_) return size;
  if (!settings_.no_delay && !fin_queued() && in_flight() != 0) return 0;
  return size + (fin_queued() ? 1 : 0) >= waiting || size >= widest_window_ / 2 ? size : 0;
}

std::uint32_t control_block::congestion_room() const noexcept {
  const std::uint32_t in_network = recovery_ ? recovery_->pipe(send_next_, mss_) : in_flight();
  return congestion_.window() - std::min(in_network, congestion_.window());
}

send_outcome control_block::send_range(sequence_range part) noexcept {
  const std::uint32_t offset = part.begin - send_unacked_;
  const std::uint32_t size = std::min(part.size(), outgoing_.size() - offset);
  segment header{.number = part.begin};
  if (size != part.size()) header.flags |= segment::fin;
  if (size != 0 && offset + size == outgoing_.size()) header.flags |= segment::psh;
  return transmit(header, {.queue = &outgoing_, .offset = offset, .size = size});
}

/// A probe, of the window or for life, is an ACK with a number that the peer has had. That makes it
/// answer, and risks no data.
send_outcome control_block::send_ack() noexcept {
  const auto send_numbered = [this](sequence number) {
    segment header{.number = number};
    if (sacks_ && backlog_) backlog_->ahead.describe(header);
    return transmit(header, {});
  };
  if (ack_due_ || !probe_due_) {
    // Beyond a window that has shrunk, the peer would ignore it.
    const send_outcome outcome = send_numbered(window_has_shrunk() ? send_edge() : send_next_);
    if (outcome != sent || !probe_due_) return outcome;
  }
  const send_outcome outcome = send_numbered(send_unacked_ - 1);
  if (outcome == sent) probe_due_ = false;
  return outcome;
}

/// Fills in what every segment carries.
send_outcome control_block::transmit(segment& header, const outgoing_bytes& payload) noexcept {
  header.path = path_;
  if (state_ != tcp_state::syn_sent) {
    header.flags |= segment::ack;
    header.acknowledges = receive_next_;
  }
  if (!opening()) header.window = static_cast<std::uint16_t>(window_to_offer() >> receive_scale_);
  if (stamps_) header.stamps = {.value = engine_->now() + stamp_offset_, .echo = peer_stamp_};

  const send_outcome outcome = engine_->link().send(header, payload);
  if (outcome != sent) return outcome;
  if (!opening()) {
    const std::uint32_t offered = std::uint32_t{header.window} << receive_scale_;
    receive_edge_ = std::max(receive_edge_, receive_next_ + offered);
  }
  last_ack_sent_ = receive_next_;
  ack_due_ = ack_delayed_ = false;
  return sent;
}

/// The edge moves only in steps that are worth a segment (RFC 9293, section 3.8.6.2.2).
std::uint32_t control_block::window_to_offer() const noexcept {
  if (window_withdrawn_) return 0;
  // A whole backlog of connections that nobody has accepted must not take much memory.
  const std::uint32_t capacity =
      within_budget(unaccepted_ ? first_window(settings_) : settings_.receive_buffer);
  const std::uint32_t room =
      std::min(capacity - std::min(held(), capacity), largest_unscaled_window << receive_scale_);
  const std::uint32_t step = std::min<std::uint32_t>(capacity / 2, mss_);
  return room >= receive_window() + step ? room : receive_window();
}

}  // namespace pinshard::detail::native
