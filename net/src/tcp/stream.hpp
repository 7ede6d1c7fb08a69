// The half of a connection that is the same on every transport.
#pragma once

#include "stream_contents.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/net/detail/stream_waits.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/reactor/detail/buffer_queue.hpp>
#include <pinshard/sched/detail/shard.hpp>

#include <algorithm>
#include <cstdint>

namespace pinshard::detail {

class layered_stream;

/// Holds the two queues, the waiting tasks and the idle timeout. A transport derives from it, and
/// in advance() makes its socket agree with the state here.
///
/// A stream has two owners, a tcp::connection and its socket, and deletes itself when both have let
/// go. So it can finish delivering after the connection is destroyed. A closed stream lingers until
/// the peer has ended its side or acknowledged everything: if it closed the socket with input
/// unread, the kernel would send a reset and drop what the peer is still owed.
class stream : public pooled, public list_node<stream>, private continuation, private timer {
 public:
  stream(stream&&) = delete;
  stream& operator=(stream&&) = delete;
  virtual ~stream();

  // For the connection and its waits. Each `begin` says whether the wait is over already.

  bool begin(input_wait& reader) noexcept;
  bool begin(output_wait& writer);
  void withdraw(input_wait& reader) noexcept;
  void withdraw(output_wait& writer) noexcept;
  void abort() noexcept;
  void disown() noexcept;
  void set_idle_timeout(duration timeout) noexcept;
  void require_home() const noexcept;
  /// `recent` is the shard's recent_time().
  [[nodiscard]] bool should_shed(time_point recent) const noexcept;

  virtual result<address> local_address() const = 0;
  virtual result<address> peer_address() const = 0;
  virtual result<> set_no_delay(bool on) = 0;

  // For protocols.

  /// Queues `data` even if the queue is full, and drops it if the stream can send no more.
  void write_at_once(buffer data);
  [[nodiscard]] bool has_unread_input() const noexcept { return !input_.empty(); }
  /// False once the peer has ended its side, in good order or not, or this side takes no more.
  [[nodiscard]] bool input_open() const noexcept { return !input_ended_ && input_stop_ == errc{}; }
  /// About how many bytes are queued or unacknowledged. It may cost a system call.
  [[nodiscard]] std::size_t output_owed() const noexcept {
    return released_ ? 0 : output_.size() + unacknowledged();
  }
  [[nodiscard]] bool output_full() const noexcept {
    return output_.size() >= within_budget(output_limit_);
  }
  /// Until this is called again, the stream's failure cancels `dependent`, even an earlier one.
  void cancel_on_failure(scope* dependent) noexcept;
  /// The peer may send more after the close, so even in a drain the stream lingers as usual.
  void expect_late_input() noexcept { expects_late_input_ = true; }
  /// When the bytes of the last read arrived.
  [[nodiscard]] time_point last_read_came() const noexcept;
  /// Empty unless the stream has failed.
  error failure() const noexcept;
  [[nodiscard]] shard& home() const noexcept { return *home_; }
  [[nodiscard]] time_point turn_time() const noexcept { return home_->turn_time(); }

  // For servers, and for a transport that winds down.

  /// Takes no more input once it has been idle for a second, and will linger no longer than the
  /// peer needs. It is not idle while anything depends on it: see cancel_on_failure().
  void drain() noexcept;
  [[nodiscard]] bool draining() const noexcept { return draining_; }
  /// Whether it awaits a request, as it has since `time` without a byte either way, or has
  /// closed and delivered everything.
  [[nodiscard]] bool idle_since(time_point time) const noexcept;
  /// It has waited for `span` to get here, which its first request has then waited too.
  void note_late_start(duration span) noexcept { queued_input_came_ = stamp_of(time_point(span)); }
  /// The shard's budget for queues has become tight.
  void squeeze() noexcept;
  [[nodiscard]] bool owned() const noexcept;
  /// Whether `failure` is only this stream's own report of its peer or its server.
  [[nodiscard]] bool caused(const error& failure) const noexcept;

  // For a move to another shard, in this order.

  [[nodiscard]] virtual bool can_move() const noexcept { return false; }
  void allow_moves() noexcept { movable_ = can_move(); }
  /// While a reader holds some of its bytes, it stays.
  void set_read_ahead(bool held) noexcept { read_ahead_ = held; }
  /// Whether the handler should end now, so that the stream can leave.
  [[nodiscard]] bool offer_move() noexcept;
  /// For a handler that is about to give way with work done, but cannot offer a move yet.
  void note_work() noexcept;
  /// As offer_move(), with no balancer asked.
  [[nodiscard]] bool leave_for(unsigned destination) noexcept;
  [[nodiscard]] bool leaving() const noexcept { return leaving_; }
  [[nodiscard]] unsigned destination() const noexcept { return destination_; }
  /// Makes `data` the next that is read.
  void put_back(buffer data) noexcept;
  /// A halted stream stops receiving and sending. Some may still happen until it is
  /// at_standstill().
  void set_halted(bool halted) noexcept;
  [[nodiscard]] virtual bool at_standstill() const noexcept { return true; }
  /// It has not begun to end in any way that its socket would not tell a successor.
  [[nodiscard]] bool fit_to_move() const noexcept;
  /// Afterwards all that can be done with the stream is to disown it.
  virtual void pack(stream_contents& into) noexcept;
  /// For a new stream with that socket and those settings.
  void unpack(stream_contents& from) noexcept;

 protected:
  /// While the shard's budget is tight, this stands in for both of a stream's limits.
  static constexpr auto tight_limit = static_cast<std::uint32_t>(driver::exact_receive);

  stream(shard& home, const tcp::options& settings) noexcept;

  /// Runs at the end of a turn in which anything changed. It may call on_released().
  virtual void advance() noexcept = 0;
  /// How many of the bytes that the socket took the peer has yet to acknowledge.
  [[nodiscard]] virtual std::uint32_t unacknowledged() const noexcept = 0;
  /// How many bytes the socket has received and not yet delivered.
  [[nodiscard]] virtual std::uint32_t undelivered() const noexcept = 0;
  /// The errno of a failure that no receive or send has reported yet, or 0.
  [[nodiscard]] virtual int take_pending_error() noexcept = 0;
  /// What input_room() has said before no longer holds.
  virtual void on_room_shrunk() noexcept {}
  /// `cause` is an errno, or a negated errc.
  [[nodiscard]] virtual error explain(int cause, activity doing) const noexcept;
  /// For one that can move, and is at a standstill.
  virtual descriptor give_up_socket() noexcept { return {}; }

  void request_advance() noexcept { home_->at_end_of_turn(*this); }

  // What the socket should do.

  /// How many more bytes the stream wants.
  [[nodiscard]] std::size_t input_room() const noexcept {
    if (input_ended_) return 0;
    if (read_closed_) return input_limit_;  // to be thrown away
    if (input_paused_ || input_stop_ != errc{}) return 0;
    return std::min<std::size_t>(input_limit_ - input_.size(), within_budget(input_limit_));
  }
  [[nodiscard]] const buffer_queue& output() const noexcept { return output_; }
  [[nodiscard]] bool should_send() const noexcept { return !output_.empty() && failure_ == 0; }
  [[nodiscard]] bool should_end_output() const noexcept;
  [[nodiscard]] bool should_release() const noexcept;
  [[nodiscard]] bool halted() const noexcept { return halted_; }
  [[nodiscard]] bool should_reset() const noexcept { return aborted_; }
  /// Nothing is queued, closing or broken, so the end of a send calls for no advance().
  [[nodiscard]] bool output_at_rest() const noexcept {
    return output_.empty() && !write_closed_ && failure_ == 0;
  }

  // What the socket did.

  void on_input(buffer data) noexcept;
  /// `number` is an errno, or 0 if the peer ended its stream.
  void on_input_ended(int number) noexcept;
  void on_output_taken(std::size_t count) noexcept;
  /// For a socket that keeps the output itself: takes the first piece, or `most` bytes of it.
  buffer take_output(std::size_t most);
  /// For such a socket too: gives back what the queues have borrowed from its device.
  void repay_loans();
  void on_output_failed(int number) noexcept;
  void on_output_ended() noexcept;
  /// The socket is gone and holds none of the output. This may delete the stream.
  void on_released() noexcept;

 private:
  friend layered_stream;

  /// A time in about microseconds, which comes round after an hour. It is half the size of a whole
  /// one, and there may be a million streams.
  using stamp = std::uint32_t;
  static constexpr unsigned stamp_shift = 10;
  /// As failure_ holds it.
  static constexpr int cause_of(errc code) noexcept { return -static_cast<int>(code); }
  static stamp stamp_of(time_point time) noexcept {
    return static_cast<stamp>(static_cast<std::uint64_t>(time.time_since_epoch().count()) >>
                              stamp_shift);
  }

  static duration age_of(stamp then, time_point now) noexcept {
    return (stamp_of(now) - then) * duration(1U << stamp_shift);
  }

  [[nodiscard]] std::uint32_t within_budget(std::uint32_t limit) const noexcept {
    return home_->queue_memory().tight() ? std::min(limit, tight_limit) : limit;
  }

  void run() noexcept final;
  void on_deadline() noexcept final;

  [[gnu::noinline]] bool begin_in_general(output_wait& writer);
  [[nodiscard]] bool can_answer_read() const noexcept;
  void answer(input_wait& reader) noexcept;
  bool try_finish(output_wait& writer);
  void serve_reader() noexcept;
  void serve_writers() noexcept;
  [[gnu::noinline]] void queue_input(buffer data, stamp came) noexcept;
  void pause_if_full() noexcept;
  void resume_if_half_empty() noexcept;
  void tell_cover() noexcept;
  [[nodiscard]] scope* dependent() const noexcept { return covered_ ? nullptr : dependent_; }
  [[nodiscard]] bool may_leave() const noexcept {
    return movable_ && !read_ahead_ && fit_to_move();
  }
  void queue_output(buffer data);
  void close_write() noexcept;
  void close() noexcept;
  void fail(int cause) noexcept;
  void break_off(int cause) noexcept;
  void stop_input(errc reason) noexcept;
  [[nodiscard]] bool lingering() const noexcept { return read_closed_ && output_ended_; }
  /// Whether someone wants to hear of a reset, and there is no receive to report one.
  [[nodiscard]] bool deaf() const noexcept {
    return dependent() != nullptr && failure_ == 0 && input_room() == 0;
  }
  [[nodiscard]] bool awaits_silence() const noexcept {
    return draining_ && input_stop_ == errc{} && !input_ended_ && !read_closed_;
  }
  [[nodiscard]] time_point idle_deadline() const noexcept;
  void arm_timer() noexcept;

  shard* home_;
  input_wait* reader_ = nullptr;
  // One word, as there may be a million streams. Nothing but its cover depends on a covered one.
  union {
    scope* dependent_ = nullptr;
    layered_stream* cover_;
  };
  buffer_queue input_;
  buffer_queue output_;
  intrusive_list<output_wait, continuation> writers_;  // served strictly in order
  time_point last_progress_;
  duration idle_timeout_;
  std::uint32_t input_limit_;
  std::uint32_t output_limit_;
  std::uint32_t last_unacknowledged_ = 0;
  stamp last_read_came_;
  /// When the oldest bytes in the queue arrived. Before any input: see note_late_start().
  stamp queued_input_came_ = 0;
  std::uint16_t destination_ = 0;
  std::int16_t failure_ = 0;  // the first one: an errno, or a negated errc
  errc input_stop_{};         // why this side takes no more input, if it is set

  bool peer_ended_ : 1 = false;    // the peer ended its stream in good order
  bool input_ended_ : 1 = false;   // the socket will deliver nothing more
  bool input_paused_ : 1 = false;  // the queue was full and is not yet half empty
  bool read_closed_ : 1 = false;
  bool write_closed_ : 1 = false;
  bool output_ended_ : 1 = false;  // the socket has the end of our stream
  bool aborted_ : 1 = false;
  bool draining_ : 1 = false;
  bool expects_late_input_ : 1 = false;
  bool had_input_ : 1 = false;
  bool movable_ : 1 = false;
  bool read_ahead_ : 1 = false;
  bool leaving_ : 1 = false;
  bool halted_ : 1 = false;
  bool released_ : 1 = false;
  bool owned_ : 1 = true;
  bool covered_ : 1 = false;  // a layered_stream is its owner
};

}  // namespace pinshard::detail
