// What is behind a websocket::connection: its input, its control frames and its closing.
#pragma once

#include "../tcp/stream.hpp"
#include "decoder.hpp"

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/net/websocket/connection.hpp>
#include <pinshard/sched/detail/strand.hpp>
#include <pinshard/sched/event.hpp>

namespace pinshard::detail::ws {

/// What the options and the opening handshake have settled.
struct terms {
  std::size_t message_limit;
  duration close_timeout;
  duration ping_interval;
  std::string protocol{};
};

/// It reads on a strand of its own, so that control frames need no help from the user. The strand
/// rests when a message waits to be taken and another begins, or when a message that nobody has
/// asked for finds the shard short of memory. It is then *held up*, and so is the peer. With no
/// read pending the stream reports nothing, so the timer looks for a drain, and for memory.
///
/// It ends in three steps. *Input ends* with the peer's Close, a violation or the stream's end. It
/// *settles* when it has answered that, and from then on reads give the outcome. It *shuts* when it
/// closes the stream. A user who is still busy with the last message gets a moment before the
/// second step, so that a reply to that message goes out ahead of the Close.
///
/// Like a stream, it deletes itself when both its connection and its strand have let go.
class endpoint final : public pooled, private strand, private timer {
 public:
  /// `early` is what came behind the handshake. A server's connection stays with its session.
  static websocket::connection for_server(tcp::connection& link, terms agreed, buffer early);
  static websocket::connection for_client(tcp::connection link, terms agreed, buffer early);

  // For the connection and its wait. `begin` says whether the wait is over already.

  bool begin(message_wait& reader);
  void withdraw(message_wait& reader) noexcept;
  task<> write(websocket::message whole);
  task<> close(close_code code, std::string reason);
  void abort() noexcept;
  void disown() noexcept;
  [[nodiscard]] std::optional<websocket::closure> peer_closure() const;
  [[nodiscard]] std::string_view protocol() const noexcept { return protocol_; }
  [[nodiscard]] tcp::connection& link() const noexcept { return *link_; }
  /// Whether `outcome` is only this endpoint's own report of its end.
  [[nodiscard]] bool caused(const error& outcome) const noexcept;

  endpoint(endpoint&&) = delete;
  endpoint& operator=(endpoint&&) = delete;

 private:
  class call_in_progress;

  endpoint(role own, tcp::connection& link, terms agreed, buffer early);
  ~endpoint() = default;
  websocket::connection open();

  unstarted_task make_task() override;
  void on_finished(error outcome) noexcept override;
  void on_deadline() noexcept override;

  [[nodiscard]] bool behind_held() const noexcept {
    return held_ && !close_sent_ && !input_.empty() && !decoder_.control_is_next(input_);
  }
  [[nodiscard]] bool held_up() const noexcept {
    return behind_held() || (short_of_memory_ && !close_sent_);
  }
  [[nodiscard]] bool is_open() const noexcept { return !close_sent_ && !input_ended_; }
  [[nodiscard]] bool wants_input() const noexcept {
    return !shut_.is_set() && (input_ended_ ? settled_ : !held_up());
  }
  task<> receive();
  void on_input(buffer data);
  void on_read_failed(error why);
  void advance();
  void charge_for(std::size_t bytes) noexcept;
  void count_read_ahead() noexcept;
  void on_arrival(arrival whole);
  void answer_with_outcome(message_wait& reader) const;

  void send(opcode kind, buffer payload);
  void send_owed_pong();
  void send_pong_if_room();
  void keep_alive();
  void arm_while_open() noexcept;
  void watch() noexcept;
  void arm_in(duration span) noexcept;

  void send_close(close_code code, std::string_view reason);
  [[nodiscard]] bool notice_drain() noexcept;
  [[nodiscard]] bool user_at_work() const noexcept;
  void leave_if_draining();
  void end_input(error why, std::optional<violation> farewell);
  void settle();
  void shut();

  std::optional<tcp::connection> own_link_;
  tcp::connection* link_;
  decoder decoder_;
  buffer input_;                            // not yet decoded
  std::optional<websocket::message> held_;  // whole, and not yet read
  message_wait* reader_ = nullptr;
  std::optional<buffer> owed_pong_;  // only the latest: RFC 6455 section 5.5.3
  std::optional<buffer> peer_close_;
  std::optional<violation> farewell_;  // the Close that settling sends
  error ending_;                       // empty if the input ended with a Close
  event shut_;
  std::string protocol_;
  duration close_timeout_;
  duration ping_interval_;
  time_point next_ping_;
  time_point last_taken_;  // when the user last got a message, or asked for one
  time_point drain_noticed_ = never;
  std::uint32_t charged_ = 0;  // to the shard's memory for queues
  std::uint32_t calls_ = 0;
  role role_;
  bool owned_ : 1 = true;
  bool receiving_ : 1 = false;
  bool user_busy_ : 1 = false;  // has taken a message, and not asked for the next
  bool silent_since_ping_ : 1 = false;
  bool short_of_memory_ : 1 = false;
  bool watching_ : 1 = false;  // the timer is due within a watch_interval
  bool close_sent_ : 1 = false;
  bool input_ended_ : 1 = false;
  bool settled_ : 1 = false;
};

}  // namespace pinshard::detail::ws
