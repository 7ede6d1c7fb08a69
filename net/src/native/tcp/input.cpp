// What a segment does to its connection (RFC 9293, section 3.10.7), but for its acknowledgement.
#include "control_block.hpp"
#include "engine.hpp"

#include <cerrno>

namespace pinshard::detail::native {
namespace {

// After this a peer's clock may have gone half round (RFC 7323, section 5.5).
constexpr std::uint32_t timestamp_life = 24U * 24 * 60 * 60 * 1000;

// The limit is each connection's own. A shared one would let a stranger count another's challenges.
constexpr std::uint32_t challenge_period_milliseconds = 128;
constexpr std::uint8_t challenges_per_period = 4;

// One ACK serves a turn's segments, but a sender's window grows only so far for each ACK.
constexpr std::uint32_t max_segments_per_ack = 8;

}  // namespace

void control_block::take(const segment& arrived) {
  if (state_ == tcp_state::closed) return;
  if (state_ == tcp_state::syn_sent) {
    take_while_syn_sent(arrived);
    return;
  }
  if (state_ == tcp_state::syn_received && arrived.has(segment::syn) &&
      !arrived.has(segment::rst) && arrived.number + 1 == receive_next_) {
    // Our answer was lost, or both sides opened at once and this is the peer's.
    if (!arrived.has(segment::ack) || complete_handshake(arrived)) want_ack();
    return;
  }
  const bool ack_counts_anyway = lags_with_news(arrived);
  if (!screen(arrived)) {
    if (ack_counts_anyway) take_ack(arrived);
    return;
  }
  if (state_ == tcp_state::syn_received && !complete_handshake(arrived)) return;
  if (take_ack(arrived) && arrived.length() != 0) take_text(arrived);
}

void control_block::take_cookie_ack(const segment& arrived) {
  ack_due_ = false;
  take(arrived);
}

// RFC 6191.
bool control_block::make_way_for(const segment& arrived) noexcept {
  if (state_ != tcp_state::time_wait || arrived.has(segment::ack | segment::rst)) return false;
  const bool by_stamps = arrived.stamps && (!stamps_ || arrived.stamps->value != peer_stamp_);
  const bool may_be_old =
      by_stamps ? stamps_ && arrived.stamps->value < peer_stamp_ : arrived.number < receive_next_;
  if (may_be_old) return false;
  finish(0);
  return true;
}

void control_block::take_while_syn_sent(const segment& arrived) {
  const bool answers = arrived.has(segment::ack);
  if (answers && arrived.acknowledges != send_next_) {
    engine_->refuse(arrived);
  } else if (arrived.has(segment::rst)) {
    if (answers) finish(ECONNREFUSED);
  } else if (arrived.has(segment::syn)) {
    agree_with(arrived);
    state_ = tcp_state::syn_received;
    if (answers) complete_handshake(arrived);
    want_ack();
  }
}

bool control_block::complete_handshake(const segment& arrived) noexcept {
  if (arrived.acknowledges != send_next_) {
    if (unaccepted_) {
      engine_->listener_on(path_)->take_other_ack(*this, arrived);
    } else {
      engine_->refuse(arrived);
    }
    return false;
  }
  // If there is no room, the peer's next segment or our next SYN brings another chance.
  if (unaccepted_ && !engine_->listener_on(path_)->admit(*this)) return false;
  round_trip_.on_ack(send_next_, engine_->now(), echoed_by(arrived));
  ack_due_ = false;
  become_established();
  return true;
}

/// The first four steps, with the checks of RFC 5961. Says whether the segment goes on.
bool control_block::screen(const segment& arrived) noexcept {
  if (arrived.has(segment::rst)) {
    take_reset(arrived);
    return false;
  }
  if (arrived.has(segment::syn) || is_outdated(arrived) || !is_in_window(arrived)) {
    // A peer that repeats data or a FIN has missed an ACK. Answering all else without limit could
    // set two sides acknowledging each other for ever.
    if (arrived.has(segment::syn) || arrived.length() == 0) {
      challenge();
    } else {
      ack_at_once();
      if (state_ == tcp_state::time_wait && arrived.has(segment::fin)) rest();
    }
    return false;
  }
  return arrived.has(segment::ack);
}

// PAWS. A segment without timestamps passes, as in Linux, since some keepalives have none.
bool control_block::is_outdated(const segment& arrived) const noexcept {
  return stamps_ && arrived.stamps && arrived.stamps->value < peer_stamp_ &&
         engine_->now() - last_heard_ < timestamp_life;
}

/// One that begins just at the edge passes too, so that a closed window still takes ACKs and a FIN.
bool control_block::is_in_window(const segment& arrived) const noexcept {
  return arrived.number - receive_next_ <= receive_window() ||
         receive_next_ - arrived.number < arrived.length();
}

/// Whoever hears a window shrink numbers its ACKs at the new edge, though the other may have taken
/// more since. When both sides do, one must accept such an ACK, or neither ever learns better.
bool control_block::lags_with_news(const segment& arrived) const noexcept {
  if (!window_has_shrunk() || opening()) [[likely]] {
    return false;
  }
  return arrived.has(segment::ack) && !arrived.has(segment::syn | segment::rst) &&
         !is_outdated(arrived) && receive_next_ - arrived.number <= settings_.receive_buffer &&
         arrived.acknowledges - (send_unacked_ + 1) < in_flight();
}

void control_block::take_reset(const segment& arrived) noexcept {
  // A reset must not cut TIME_WAIT short (RFC 1337).
  if (state_ == tcp_state::time_wait) return;
  if (arrived.number == receive_next_) {
    finish(opening() ? ECONNREFUSED : state_ == tcp_state::close_wait ? EPIPE : ECONNRESET);
  } else if (arrived.number - receive_next_ <= receive_window()) {
    challenge();
  }
}

void control_block::challenge() noexcept {
  const auto period =
      static_cast<std::uint8_t>(engine_->now().value / challenge_period_milliseconds);
  if (std::exchange(challenge_period_, period) != period) challenges_ = 0;
  if (challenges_ == challenges_per_period) return;
  ++challenges_;
  engine_->tally().add(shard_counter::challenge_acks);
  want_ack();
}

void control_block::take_text(const segment& arrived) {
  if (input_ended_) return;
  const std::uint32_t seen = receive_next_.beyond(arrived.number);
  const sequence begin = arrived.number + seen;
  std::span<const std::byte> text = arrived.payload.subspan(seen);
  // Nobody will read it, and the peer should know (RFC 1122, section 4.2.2.13).
  if (orphaned() && !text.empty()) {
    reset(ECONNABORTED);
    return;
  }

  bool ends = arrived.has(segment::fin);
  if (const std::uint32_t room = receive_edge_.beyond(begin); text.size() > room) {
    text = text.first(room);
    ends = false;
    want_ack();
  }
  if (begin == receive_next_) {
    take_in_order(text, ends);
    return;
  }
  const bool kept = open_backlog().ahead.add(begin, text, ends);
  engine_->tally().add(kept ? shard_counter::out_of_order_kept : shard_counter::out_of_order_drops);
  trim_backlog();
  ack_at_once();
}

void control_block::take_in_order(std::span<const std::byte> text, bool ends) {
  if (!text.empty()) {
    const bool awaited = is_awaited();
    if (!awaited && held() >= within_budget(UINT32_MAX)) {
      // The window dates from before the budget was tight. With a closed one the peer waits and
      // probes, and does not take us for dead.
      engine_->tally().add(shard_counter::receive_shortages);
      window_withdrawn_ = true;
      ack_at_once();
      return;
    }
    // What must wait is copied, so that a slow reader does not sit on the device's packets.
    deliver(awaited ? engine_->link().keep(text) : buffer(text));
  }
  if (!ends && backlog_ && !backlog_->ahead.empty()) [[unlikely]] {
    reassembly& ahead = backlog_->ahead;
    while (!(ends = ahead.take_end(receive_next_))) {
      buffer next = ahead.take(receive_next_);
      if (next.empty()) break;
      deliver(std::move(next));
    }
    trim_backlog();
    ack_at_once();
  }

  const std::uint32_t unanswered = receive_next_ - last_ack_sent_;
  if (ends) {
    take_fin();
  } else if (unanswered >= max_segments_per_ack * mss_) {
    ack_at_once();
  } else if (unanswered > std::min<std::uint32_t>(mss_, settings_.receive_buffer / 2)) {
    want_ack();
  } else {
    // Whether this ACK can ride on a reply shows at the end of the turn.
    want_output();
  }
}

void control_block::deliver(buffer data) {
  receive_next_ += static_cast<std::uint32_t>(data.size());
  if (is_awaited()) [[likely]] {
    user_->on_data(std::move(data));
  } else {
    engine_->memory().charge(data.size());
    open_backlog().held.push(std::move(data));
  }
}

void control_block::take_fin() noexcept {
  receive_next_ += 1;
  input_ended_ = true;
  give_up_on_gaps();
  tell_user();
  if (state_ == tcp_state::fin_wait_2) {
    state_ = tcp_state::time_wait;
    ack_at_once();
    rest();
    return;
  }
  state_ = state_ == tcp_state::established ? tcp_state::close_wait : tcp_state::closing;
  want_ack();
}

control_block::backlog& control_block::open_backlog() {
  if (!backlog_) backlog_ = std::make_unique<backlog>(engine_->reassembly_allowance());
  return *backlog_;
}

void control_block::trim_backlog() noexcept {
  if (backlog_->held.empty() && backlog_->ahead.empty()) backlog_.reset();
}

/// Once nothing more can come, what waits behind a gap only uses up the shard's allowance.
void control_block::give_up_on_gaps() noexcept {
  if (!backlog_) return;
  backlog_->ahead.clear();
  trim_backlog();
}

}  // namespace pinshard::detail::native
