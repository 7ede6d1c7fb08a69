// A connection's beginning and end, and what its user can ask of it.
#include "control_block.hpp"

#include "../wire/tcp.hpp"
#include "engine.hpp"

#include <cerrno>

namespace pinshard::detail::native {
namespace {

// Twice the lifetime of a segment, as Linux reckons it. An orphan waits as long for the peer's FIN.
constexpr std::uint32_t rest_milliseconds = 60'000;

}  // namespace

control_block::control_block(engine& owner, const flow& path, const socket_settings& settings,
                             sequence first)
    : engine_(&owner),
      path_(path),
      settings_(settings),
      send_unacked_(first),
      send_next_(first + 1),
      stamp_offset_(owner.keys().timestamp_offset(path)),
      last_heard_(owner.now()),
      last_sent_(owner.now()),
      mss_(owner.link_mss()) {
  static_assert(sizeof(control_block) <= 256);
  owner.add(*this);
  want_output();
}

control_block::control_block(engine& owner, const flow& path, const socket_settings& settings,
                             socket_user& user)
    : control_block(owner, path, settings, owner.initial_sequence(path)) {
  user_ = &user;
}

control_block::control_block(engine& owner, const segment& syn, const socket_settings& settings,
                             sequence first)
    : control_block(owner, syn.path, settings, first) {
  unaccepted_ = true;
  state_ = tcp_state::syn_received;
  agree_with(syn);
}

control_block::~control_block() {
  engine_->memory().refund(std::size_t{held()} + outgoing_.size());
  list_node<wants_to_send>::unlink();
  list_node<awaits_accept>::unlink();
}

/// Data in a SYN is not acknowledged, so the peer sends it again.
void control_block::agree_with(const segment& syn) noexcept {
  last_ack_sent_ = receive_next_ = syn.number + 1;
  receive_edge_ = receive_next_ + first_window(settings_);
  window_number_ = syn.number;
  widest_window_ = send_window_ = syn.window;

  sacks_ = syn.offer.sack_permitted;
  scales_ = syn.offer.window_scale.has_value();
  send_scale_ = std::min(syn.offer.window_scale.value_or(0), largest_window_scale);
  receive_scale_ = scales_ ? window_scale_for(settings_) : 0;
  stamps_ = syn.stamps.has_value();
  if (syn.stamps) peer_stamp_ = syn.stamps->value;
  mss_ = std::min(engine_->link_mss(), mss_of(syn.offer));
  if (stamps_) mss_ -= std::uint16_t{timestamps_size};
}

void control_block::become_established() noexcept {
  state_ = tcp_state::established;
  send_unacked_ = send_next_;
  // One lost SYN says little about congestion (RFC 6928, section 2).
  congestion_.start(mss_, retries_ > 1);
  if (retries_ != 0) round_trip_.after_lost_syn();
  retries_ = 0;
  alarm_ = alarm::none;
  last_heard_ = engine_->now();
  // Or else the handshake's timer would fire for nothing.
  disarm();
  update_alarms();
  tell_user();
}

void control_block::set_user(socket_user& user) noexcept {
  user_ = &user;
  unaccepted_ = false;
}

void control_block::set_no_delay(bool on) noexcept {
  settings_.no_delay = on;
  if (state_ != tcp_state::closed) want_output();
}

std::uint32_t control_block::send_room() const noexcept {
  if (state_ != tcp_state::established && state_ != tcp_state::close_wait) return 0;
  const std::uint32_t most = within_budget(settings_.send_buffer);
  return most - std::min(outgoing_.size(), most);
}

/// A tight budget still lets a few segments be in flight.
std::uint32_t control_block::within_budget(std::uint32_t capacity) const noexcept {
  constexpr std::uint32_t segments = 4;
  return engine_->memory().tight() ? std::min(capacity, segments * mss_) : capacity;
}

void control_block::write(buffer data) {
  engine_->memory().charge(data.size());
  outgoing_.push(std::move(data));
  want_output();
}

void control_block::drop_outgoing(std::uint32_t count) noexcept {
  outgoing_.drop(count);
  engine_->memory().refund(count);
}

void control_block::end_output() noexcept {
  if (state_ != tcp_state::established && state_ != tcp_state::close_wait) return;
  state_ = state_ == tcp_state::established ? tcp_state::fin_wait_1 : tcp_state::last_ack;
  want_output();
}

buffer control_block::take_held() noexcept {
  buffer first = backlog_->held.pop();
  engine_->memory().refund(first.size());
  trim_backlog();
  // The peer hears of the room only if it may be short of it, and once there is a good deal more.
  const bool receiving = !input_ended_ && state_ != tcp_state::closed;
  if (receiving && window_to_offer() / 2 > receive_window()) want_ack();
  return first;
}

void control_block::close() noexcept {
  if (state_ == tcp_state::closed || opening() || held() != 0) {
    abort();
    return;
  }
  user_ = nullptr;
  end_output();
  if (state_ == tcp_state::fin_wait_2) rest();
}

void control_block::abort() noexcept {
  user_ = nullptr;
  if (in_engine_) {
    reset(ECONNABORTED);
  } else {
    delete this;
  }
}

void control_block::reset(int cause) noexcept {
  if (state_ == tcp_state::closed) return;
  if (state_ == tcp_state::syn_sent || state_ == tcp_state::time_wait) {
    finish(cause);
    return;
  }
  // It stays in the engine until the reset has left, for which there may be no room just now.
  stop(cause);
  want_output();
}

/// Waits, with nothing to send, for a segment that may never come.
void control_block::rest() noexcept {
  if (!resting_ && !engine_->begin_rest()) {
    finish(0);
    return;
  }
  resting_ = true;
  set_alarm(alarm::expire, rest_milliseconds);
}

void control_block::finish(int cause) noexcept {
  stop(cause);
  leave_engine();
}

void control_block::stop(int cause) noexcept {
  if (unaccepted_) engine_->listener_on(path_)->forget(*this);
  state_ = tcp_state::closed;
  failure_ = static_cast<std::uint8_t>(cause);
  unaccepted_ = false;
  drop_outgoing(outgoing_.size());
  recovery_.reset();
  give_up_on_gaps();
  disarm();
  tell_user();
}

void control_block::leave_engine() noexcept {
  list_node<wants_to_send>::unlink();
  engine_->remove(*this, resting_);
  in_engine_ = false;
  if (user_ == nullptr) delete this;
}

void control_block::tell_user() noexcept {
  if (user_ != nullptr) user_->on_change();
}

}  // namespace pinshard::detail::native
