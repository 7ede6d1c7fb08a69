// One connection's TCP (RFC 9293). It does no I/O: segments and the time go in, segments come out.
#pragma once

#include "carrier.hpp"
#include "congestion.hpp"
#include "handshake.hpp"
#include "reassembly.hpp"
#include "recovery.hpp"
#include "round_trip.hpp"

#include <pinshard/reactor/detail/timer_wheel.hpp>

#include <memory>

namespace pinshard::detail::native {

class engine;
class listening_port;

/// Whoever uses a connection. None of these may call back into it.
class socket_user {
 public:
  /// If not, what arrives is held for take_held(), and the window closes.
  [[nodiscard]] virtual bool wants_data() const noexcept = 0;
  virtual void on_data(buffer data) noexcept = 0;
  /// It has opened or failed, the peer has ended its stream, a full send queue has room again, or
  /// sending has stalled.
  virtual void on_change() noexcept = 0;

 protected:
  ~socket_user() = default;
};

/// LISTEN is a listening_port. A state that has our FIN is entered when that is queued.
enum class tcp_state : std::uint8_t {
  syn_sent,
  syn_received,
  established,
  close_wait,
  fin_wait_1,
  closing,
  last_ack,
  fin_wait_2,
  time_wait,
  closed,
};

/// The two lists that a control block can be in.
struct wants_to_send;
struct awaits_accept;

/// It has two owners, its user and its engine, and deletes itself when both have let go. So it
/// outlives its user to finish closing, and its user can still read it after a reset.
///
/// There may be millions, so it is kept within 256 bytes: times are 32 bits, it has one timer, and
/// what only a loss or a slow reader needs is allocated then.
class control_block final : public pooled,
                            private timer,
                            public list_node<wants_to_send>,
                            public list_node<awaits_accept> {
 public:
  /// Sends a SYN at the engine's next flush.
  control_block(engine& owner, const flow& path, const socket_settings& settings,
                socket_user& user);
  /// Answers `syn` likewise, with `first` as our initial sequence number.
  control_block(engine& owner, const segment& syn, const socket_settings& settings, sequence first);
  control_block(control_block&&) = delete;
  control_block& operator=(control_block&&) = delete;
  ~control_block();

  // For the user.

  void set_user(socket_user& user) noexcept;
  [[nodiscard]] const flow& path() const noexcept { return path_; }
  [[nodiscard]] tcp_state state() const noexcept { return state_; }
  [[nodiscard]] bool opening() const noexcept { return state_ < tcp_state::established; }
  /// The errno that ended it, or 0.
  [[nodiscard]] int failure() const noexcept { return failure_; }
  void set_no_delay(bool on) noexcept;

  /// How much write() may take. It is 0 unless the connection is open for sending.
  [[nodiscard]] std::uint32_t send_room() const noexcept;
  void write(buffer data);
  /// For a user that found none. A tight budget can leave no room in a buffer that is far from
  /// full.
  void await_room() noexcept { awaits_room_ = true; }
  /// Sends a FIN after what was written.
  void end_output() noexcept;
  /// Bytes written and not yet acknowledged, counting a FIN as one.
  [[nodiscard]] std::uint32_t unacknowledged() const noexcept {
    return outgoing_.size() + (fin_queued() ? 1 : 0);
  }

  /// Whether a timer has rung that the peer has yet to answer.
  [[nodiscard]] bool stalled() const noexcept { return retries_ != 0; }

  [[nodiscard]] std::uint32_t held() const noexcept {
    return backlog_ ? static_cast<std::uint32_t>(backlog_->held.size()) : 0;
  }
  /// Something must be held.
  buffer take_held() noexcept;
  /// For a user who wants data and finds none held. It opens a window that a shortage has closed.
  void ask_for_more() noexcept {
    if (!window_withdrawn_) return;
    window_withdrawn_ = false;
    if (state_ != tcp_state::closed) want_ack();
  }
  /// Whether the peer's FIN has come. Bytes may still be held.
  [[nodiscard]] bool input_ended() const noexcept { return input_ended_; }

  // The user lets go with one of these two.

  /// What was written is still delivered, unless input is unread or more of it comes.
  void close() noexcept;
  void abort() noexcept;

  // For the engine. Each may delete the control block.

  void take(const segment& arrived);
  /// Ends TIME_WAIT if `arrived` is a SYN that cannot be an old one, and says whether it did.
  bool make_way_for(const segment& arrived) noexcept;
  /// Ends a handshake that the peer has never heard of, without a word.
  void give_way() noexcept { finish(0); }
  /// For one whose SYN and ACK was a cookie, and so has left already.
  void take_cookie_ack(const segment& arrived);
  /// A report, which may be forged, that the segment at `number` did not arrive.
  void on_too_large(sequence number, std::uint16_t mtu) noexcept;
  void on_undeliverable(sequence number, int cause) noexcept;
  /// The next hop did not answer.
  void on_no_route() noexcept;
  /// Sends all that it can, and says what stopped it.
  send_outcome send_due() noexcept;
  /// Tells the peer with a reset, and the user with `cause`.
  void reset(int cause) noexcept;

  [[nodiscard]] sequence next_to_send() const noexcept { return send_next_; }
  /// Starts to load what take() will touch beyond the control block itself.
  void prefetch_belongings() const noexcept {
    prefetch(user_, likely_user_size);
    outgoing_.prefetch_front();
  }

  /// For the connection table.
  control_block* next_in_bucket = nullptr;

 private:
  static constexpr std::size_t likely_user_size = 192;

  /// What has arrived and cannot go to the user yet.
  struct backlog : pooled {
    explicit backlog(std::size_t& allowance) noexcept : ahead(allowance) {}
    buffer_queue held;
    reassembly ahead;
  };

  /// What `due_` is for. Keepalive applies while there is none.
  enum class alarm : std::uint8_t { none, retransmit, probe_window, expire };

  // control_block.cpp
  control_block(engine& owner, const flow& path, const socket_settings& settings, sequence first);
  void agree_with(const segment& syn) noexcept;
  void become_established() noexcept;
  void rest() noexcept;
  void finish(int cause) noexcept;
  void stop(int cause) noexcept;
  void leave_engine() noexcept;
  void tell_user() noexcept;
  void want_output() noexcept;
  void want_ack() noexcept;

  // input.cpp
  void take_while_syn_sent(const segment& arrived);
  bool screen(const segment& arrived) noexcept;
  [[nodiscard]] bool is_outdated(const segment& arrived) const noexcept;
  [[nodiscard]] bool is_in_window(const segment& arrived) const noexcept;
  [[nodiscard]] bool lags_with_news(const segment& arrived) const noexcept;
  void take_reset(const segment& arrived) noexcept;
  void challenge() noexcept;
  bool complete_handshake(const segment& arrived) noexcept;
  void take_text(const segment& arrived);
  void take_in_order(std::span<const std::byte> text, bool ends);
  [[nodiscard]] bool is_awaited() const noexcept {
    return user_ != nullptr && held() == 0 && user_->wants_data();
  }
  void deliver(buffer data);
  void take_fin() noexcept;
  backlog& open_backlog();
  void trim_backlog() noexcept;
  void give_up_on_gaps() noexcept;

  // acknowledgement.cpp
  bool take_ack(const segment& arrived);
  bool take_window(const segment& arrived, bool advanced) noexcept;
  void release_acknowledged(const segment& arrived) noexcept;
  void look_for_losses(const segment& arrived, bool duplicate);
  bool on_fin_acknowledged() noexcept;
  recovery& open_recovery();
  [[nodiscard]] std::optional<moment> echoed_by(const segment& arrived) const noexcept;

  // output.cpp
  send_outcome send_reset() noexcept;
  send_outcome send_syn() noexcept;
  send_outcome send_data() noexcept;
  send_outcome send_lost() noexcept;
  send_outcome send_new() noexcept;
  [[nodiscard]] std::uint32_t worth_sending() const noexcept;
  send_outcome send_range(sequence_range part) noexcept;
  send_outcome send_ack() noexcept;
  [[nodiscard]] std::uint32_t within_budget(std::uint32_t capacity) const noexcept;
  void drop_outgoing(std::uint32_t count) noexcept;
  send_outcome transmit(segment& header, const outgoing_bytes& payload) noexcept;
  void ack_at_once() noexcept;
  [[nodiscard]] std::uint32_t window_to_offer() const noexcept;
  [[nodiscard]] std::uint32_t congestion_room() const noexcept;

  // timers.cpp
  void on_deadline() noexcept override;
  void set_alarm(alarm kind, std::uint32_t milliseconds) noexcept;
  void update_alarms() noexcept;
  void wake_by(moment time) noexcept;
  bool ring() noexcept;
  void on_retransmission_timeout();
  [[nodiscard]] std::uint8_t max_retries() const noexcept;
  [[nodiscard]] std::optional<moment> next_alarm() const noexcept;

  [[nodiscard]] bool fin_queued() const noexcept {
    return state_ >= tcp_state::fin_wait_1 && state_ <= tcp_state::last_ack;
  }
  [[nodiscard]] bool orphaned() const noexcept { return user_ == nullptr && !unaccepted_; }
  [[nodiscard]] sequence_range flight() const noexcept { return {send_unacked_, send_next_}; }
  [[nodiscard]] std::uint32_t in_flight() const noexcept { return send_next_ - send_unacked_; }
  /// Bytes that have never been sent, counting a FIN as one.
  [[nodiscard]] std::uint32_t unsent() const noexcept { return unacknowledged() - in_flight(); }
  [[nodiscard]] sequence send_edge() const noexcept { return send_unacked_ + send_window_; }
  /// One that scaling has only rounded down is still open as far as it was (RFC 7323, section 2.4).
  [[nodiscard]] bool window_has_shrunk() const noexcept {
    return (send_next_.beyond(send_edge()) >> send_scale_) != 0;
  }
  [[nodiscard]] std::uint32_t receive_window() const noexcept {
    return receive_edge_.beyond(receive_next_);
  }

  engine* engine_;
  socket_user* user_ = nullptr;
  send_queue outgoing_;  // from send_unacked_ on
  std::unique_ptr<recovery> recovery_;
  std::unique_ptr<backlog> backlog_;
  flow path_;
  socket_settings settings_;

  sequence send_unacked_;            // SND.UNA
  sequence send_next_;               // SND.NXT, which never goes back
  sequence window_number_;           // SND.WL1
  std::uint32_t send_window_ = 0;    // SND.WND
  std::uint32_t widest_window_ = 0;  // MAX.SND.WND
  sequence receive_next_;            // RCV.NXT
  sequence receive_edge_;            // the furthest that was ever offered
  sequence last_ack_sent_;
  moment peer_stamp_;  // TS.Recent
  std::uint32_t stamp_offset_;

  round_trip round_trip_;
  congestion congestion_;
  moment due_;
  moment wakes_at_;  // while the timer is armed
  moment last_heard_;
  moment last_sent_;

  std::uint16_t mss_;  // the most payload in a segment, beside its timestamps
  tcp_state state_ = tcp_state::syn_sent;
  alarm alarm_ = alarm::none;
  std::uint8_t failure_ = 0;
  std::uint8_t retries_ = 0;  // since the peer last showed that it is there
  std::uint8_t challenge_period_ = 0;
  std::uint8_t challenges_ = 0;  // in that period
  std::uint8_t send_scale_ = 0;
  std::uint8_t receive_scale_ = 0;

  bool scales_ : 1 = true;
  bool sacks_ : 1 = true;
  bool stamps_ : 1 = true;
  bool ack_due_ : 1 = true;  // during the handshake, the SYN is
  bool ack_delayed_ : 1 = false;
  bool awaits_room_ : 1 = false;
  bool probe_due_ : 1 = false;
  bool window_withdrawn_ : 1 = false;
  bool input_ended_ : 1 = false;
  bool unaccepted_ : 1 = false;  // a listening port holds it
  bool resting_ : 1 = false;
  bool in_engine_ : 1 = true;
};

}  // namespace pinshard::detail::native
