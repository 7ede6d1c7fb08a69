// Reads and writes one WebSocket, and closes it by RFC 6455 section 7.
#include "endpoint.hpp"

#include "keys.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pinshard::detail::ws {
namespace {

using websocket::message;
using websocket::message_kind;

// Up to this size, copying a payload behind its header costs less than queueing two pieces.
constexpr std::size_t cheap_to_copy = 1024;
constexpr duration time_for_a_last_reply = 1s;
// How often a pong that found the queue full is tried again.
constexpr duration pong_retry_interval = 100ms;
constexpr duration watch_interval = 500ms;
// In a drain, what comes within this time is still served: a peer may always have more on its way.
constexpr duration time_for_pipelines = 1s;

constexpr violation server_stops{close_code::going_away, "the server is stopping"};
constexpr violation too_quiet{close_code::going_away, "nothing came for too long"};

error error_for(violation wrong) {
  const bool too_big = wrong.code == close_code::message_too_big;
  return {too_big ? errc::limit_exceeded : errc::protocol_error,
          fmt::format("reading a WebSocket: {}", wrong.reason)};
}

}  // namespace

/// Lets disown() tell that a task would be left with nothing to come back to.
class endpoint::call_in_progress {
 public:
  explicit call_in_progress(endpoint& called) noexcept : called_(&called) {
    stream_of(*called.link_).require_home();
    ++called.calls_;
  }
  call_in_progress(call_in_progress&&) = delete;
  call_in_progress& operator=(call_in_progress&&) = delete;
  ~call_in_progress() { --called_->calls_; }

 private:
  endpoint* called_;
};

endpoint::endpoint(role own, tcp::connection& link, terms agreed, buffer early)
    : link_(&link),
      decoder_(own, agreed.message_limit),
      input_(std::move(early)),
      protocol_(std::move(agreed.protocol)),
      close_timeout_(agreed.close_timeout),
      ping_interval_(agreed.ping_interval),
      next_ping_(later_by(stream_of(link).turn_time(), agreed.ping_interval)),
      role_(own) {}

websocket::connection endpoint::for_server(tcp::connection& link, terms agreed, buffer early) {
  return (new endpoint(role::server, link, std::move(agreed), std::move(early)))->open();
}

websocket::connection endpoint::for_client(tcp::connection link, terms agreed, buffer early) {
  auto* made = new endpoint(role::client, link, std::move(agreed), std::move(early));
  made->link_ = &made->own_link_.emplace(std::move(link));
  return made->open();
}

websocket::connection endpoint::open() {
  websocket::connection owner(*this);
  stream_of(*link_).home().tally().add(shard_counter::websockets_opened);
  arm_while_open();
  advance();
  return owner;
}

void endpoint::disown() noexcept {
  stream_of(*link_).require_home();
  require(calls_ == 0 && reader_ == nullptr, "a WebSocket was destroyed while a task was using it");
  if (!input_ended_) end_input(errc::closed, violation{close_code::going_away, ""});
  settle();
  shut();
  owned_ = false;
  charge_for(0);
  cancel();
  own_link_.reset();
  if (!receiving_) delete this;
}

// Reading.

unstarted_task endpoint::make_task() {
  return frame_of(receive());
}

task<> endpoint::receive() {
  while (wants_input()) on_input(co_await link_->read().or_fail());
}

void endpoint::on_finished(error outcome) noexcept {
  receiving_ = false;
  if (!owned_) {
    delete this;
  } else if (outcome) {
    on_read_failed(std::move(outcome));
  } else {
    advance();  // the message may have been taken since the task ended
  }
}

void endpoint::on_input(buffer data) {
  if (shut_.is_set()) return;
  silent_since_ping_ = false;
  if (data.empty()) {
    on_read_failed({errc::unexpected_end, "the peer left a WebSocket without a Close frame"});
  } else if (!input_ended_) {
    input_ = std::move(data);
    advance();
    if (!held_ && !user_busy_) leave_if_draining();
  }
}

void endpoint::on_read_failed(error why) {
  if (settled_) return shut();
  if (input_ended_) return;
  std::optional<violation> farewell;
  if (why == errc::shutting_down) farewell = server_stops;
  if (why == errc::timed_out) farewell = too_quiet;
  end_input(std::move(why), farewell);
}

/// Decodes as far as it may, and sees to it that more is received if that is wanted.
void endpoint::advance() {
  while (!input_ended_ && !input_.empty() && !behind_held()) {
    auto found = decoder_.next(input_);
    if (!found) {
      stream_of(*link_).home().tally().add(shard_counter::websocket_refusals);
      end_input(error_for(found.error()), found.error());
    } else if (std::optional<arrival>& whole = *found) {
      on_arrival(std::move(*whole));
    }
  }
  if (input_.empty() || input_ended_) input_ = {};
  count_read_ahead();
  if (held_up()) watch();
  if (wants_input() && !receiving_) {
    receiving_ = true;
    schedule(*this);
  }
}

void endpoint::charge_for(std::size_t bytes) noexcept {
  queue_budget& memory = stream_of(*link_).home().queue_memory();
  if (bytes > charged_) memory.charge(bytes - charged_);
  if (bytes < charged_) memory.refund(charged_ - bytes);
  charged_ = static_cast<std::uint32_t>(bytes);
}

/// A message that a reader waits for is never held back, so this cannot deadlock.
void endpoint::count_read_ahead() noexcept {
  const std::size_t unasked = reader_ == nullptr ? decoder_.gathered() : 0;
  charge_for(unasked + (held_ ? held_->data.size() : 0));
  short_of_memory_ = unasked != 0 && stream_of(*link_).home().queue_memory().tight();
}

void endpoint::on_arrival(arrival whole) {
  if (whole.kind == opcode::close) {
    const close_code code = closure_in(whole.payload.text()).code;
    peer_close_ = std::move(whole.payload);
    return end_input({}, violation{code, ""});
  }
  if (whole.kind == opcode::pong || close_sent_) return;
  if (whole.kind == opcode::ping) {
    owed_pong_ = std::move(whole.payload);
    send_pong_if_room();
    return;
  }
  message taken{.kind = whole.kind == opcode::text ? message_kind::text : message_kind::binary,
                .data = std::move(whole.payload)};
  if (reader_ == nullptr) {
    held_ = std::move(taken);
    return;
  }
  user_busy_ = true;
  last_taken_ = stream_of(*link_).turn_time();
  reader_->slot().put(std::optional(std::move(taken)));
  std::exchange(reader_, nullptr)->complete();
}

bool endpoint::begin(message_wait& reader) {
  stream_of(*link_).require_home();
  require(reader_ == nullptr, "two tasks are reading from one WebSocket at once");
  user_busy_ = held_.has_value();
  last_taken_ = stream_of(*link_).turn_time();
  leave_if_draining();
  if (held_) {
    reader.slot().put(std::exchange(held_, std::nullopt));
    silent_since_ping_ = false;  // the pong may be behind it
    if (input_ended_ && !close_sent_) arm_in(time_for_a_last_reply);
    advance();
    return true;
  }
  if (!input_ended_) {
    reader_ = &reader;
    if (charged_ != 0) advance();
    return false;
  }
  settle();
  advance();
  answer_with_outcome(reader);
  return true;
}

void endpoint::withdraw(message_wait& reader) noexcept {
  reader_ = nullptr;
  charge_for(decoder_.gathered());
  reader.complete(errc::cancelled);
}

void endpoint::answer_with_outcome(message_wait& reader) const {
  if (ending_) {
    reader.set_failure(ending_);
  } else {
    reader.slot().put(std::optional<message>());
  }
}

std::optional<websocket::closure> endpoint::peer_closure() const {
  if (!peer_close_) return std::nullopt;
  return closure_in(peer_close_->text());
}

// Writing.

task<> endpoint::write(message whole) {
  const call_in_progress counted(*this);
  const bool is_text = whole.kind == message_kind::text;
  if (is_text && !is_utf8(whole.data.text())) {
    co_await fail({errc::invalid_argument, "a WebSocket's text must be UTF-8: send it as binary"});
  }
  // Only room is waited for. A frame that waited in the stream could end up behind a Close.
  if (!close_sent_) co_await link_->write(buffer()).or_fail();
  if (close_sent_) co_await fail(error_while(errc::closed, "writing to a WebSocket"));
  send_owed_pong();
  send(is_text ? opcode::text : opcode::binary, std::move(whole.data));
  leave_if_draining();
}

void endpoint::send(opcode kind, buffer payload) {
  std::optional<mask_key> key;
  if (role_ == role::client) {
    mask_key turning = key.emplace(new_mask_key());
    apply_mask(payload.bytes(), turning);
  }
  stream& output = stream_of(*link_);
  if (payload.size() <= cheap_to_copy) {
    output.write_at_once(frame_header(kind, payload.size(), key, payload.bytes()));
  } else {
    output.write_at_once(frame_header(kind, payload.size(), key));
    output.write_at_once(std::move(payload));
  }
}

void endpoint::send_owed_pong() {
  if (std::optional<buffer> payload = std::exchange(owed_pong_, std::nullopt)) {
    send(opcode::pong, *std::move(payload));
  }
}

/// Never into a full queue, or a peer that pings and does not read could make that endless.
void endpoint::send_pong_if_room() {
  if (!owed_pong_) return;
  if (!stream_of(*link_).output_full()) {
    send_owed_pong();
  } else {
    arm_while_open();
  }
}

// The one timer, whose meaning follows from how far the closing has come.

void endpoint::arm_in(duration span) noexcept {
  stream& carrier = stream_of(*link_);
  carrier.home().timers().arm(*this, later_by(carrier.turn_time(), span));
}

void endpoint::arm_while_open() noexcept {
  stream& carrier = stream_of(*link_);
  const time_point retry = owed_pong_ ? carrier.turn_time() + pong_retry_interval : never;
  watching_ = held_up() || drain_noticed_ != never;
  const time_point look = watching_ ? carrier.turn_time() + watch_interval : never;
  const time_point next = std::min({next_ping_, retry, look});
  if (next != never) carrier.home().timers().arm(*this, next);
}

void endpoint::watch() noexcept {
  if (!watching_ && is_open()) arm_while_open();
}

void endpoint::on_deadline() noexcept {
  if (close_sent_) {
    if (!input_ended_) end_input({errc::timed_out, "a WebSocket's Close was not answered"}, {});
    shut();
  } else if (input_ended_) {
    settle();
    advance();
  } else {
    if (held_up()) silent_since_ping_ = false;  // the pong may be among what is unread
    send_pong_if_room();
    advance();
    if (notice_drain() && !user_at_work()) leave_if_draining();
    if (is_open()) keep_alive();
  }
}

void endpoint::keep_alive() {
  const time_point now = stream_of(*link_).turn_time();
  if (now >= next_ping_) {
    if (silent_since_ping_ && !held_up()) {
      return end_input({errc::timed_out, "a WebSocket's ping was not answered"}, too_quiet);
    }
    silent_since_ping_ = true;
    next_ping_ = later_by(now, ping_interval_);
    send(opcode::ping, {});
  }
  arm_while_open();
}

// Closing.

task<> endpoint::close(close_code code, std::string reason) {
  const call_in_progress counted(*this);
  if (!may_be_sent(code) && (code != close_code::none || !reason.empty())) {
    co_await fail({errc::invalid_argument,
                   fmt::format("a WebSocket cannot be closed with the code {}: use a named one, or "
                               "one from 3000 to 4999",
                               std::to_underlying(code))});
  }
  if (reason.size() > longest_reason || !is_utf8(reason)) {
    co_await fail({errc::invalid_argument,
                   "the reason for closing a WebSocket must be at most 123 bytes of UTF-8"});
  }
  // The peer must hear of its own violation, whatever the user has to say.
  if (!ending_) send_close(code, reason);
  if (input_ended_) settle();
  advance();
  if (!shut_.is_set()) co_await shut_.wait().or_fail();
  if (ending_) co_await fail(ending_);
}

bool endpoint::caused(const error& outcome) const noexcept {
  return (ending_ && outcome.code() == ending_.code()) ||
         (close_sent_ && outcome == errc::closed) || stream_of(*link_).caused(outcome);
}

void endpoint::abort() noexcept {
  link_->abort();
  if (!input_ended_) end_input(error_while(errc::closed, "reading a WebSocket"), {});
  settle();
  shut();
}

void endpoint::send_close(close_code code, std::string_view reason) {
  if (close_sent_) return;
  close_sent_ = true;
  // Or a drain might reset the connection when the peer's Close comes.
  stream_of(*link_).expect_late_input();
  send_owed_pong();
  send(opcode::close, close_payload(code, reason));
  arm_in(close_timeout_);
}

/// Says whether a drain has yet to close this connection.
bool endpoint::notice_drain() noexcept {
  if (!is_open() || !stream_of(*link_).draining()) return false;
  drain_noticed_ = std::min(drain_noticed_, stream_of(*link_).turn_time());
  watch();
  return true;
}

/// In a drain, the user gets as long for each message as for a last reply.
bool endpoint::user_at_work() const noexcept {
  const time_point since = std::max(last_taken_, drain_noticed_);
  return reader_ != nullptr || stream_of(*link_).turn_time() < since + time_for_a_last_reply;
}

/// For a connection that is in use or held up. A silent one learns of the drain from its read.
void endpoint::leave_if_draining() {
  if (!notice_drain()) return;
  const stream& carrier = stream_of(*link_);
  const bool more = held_ || decoder_.gathered() != 0 || carrier.has_unread_input();
  const bool in_time = carrier.last_read_came() < drain_noticed_ + time_for_pipelines;
  if (more && in_time && user_at_work()) return;
  send_close(server_stops.code, server_stops.reason);
  advance();
}

void endpoint::end_input(error why, std::optional<violation> farewell) {
  input_ended_ = true;
  ending_ = std::move(why);
  farewell_ = farewell;
  if ((user_busy_ || held_) && !close_sent_) {
    arm_in(time_for_a_last_reply);
  } else {
    settle();
  }
}

void endpoint::settle() {
  if (settled_) return;
  settled_ = true;
  if (farewell_) send_close(farewell_->code, farewell_->reason);
  close_sent_ = true;
  if (reader_ != nullptr) {
    answer_with_outcome(*reader_);
    std::exchange(reader_, nullptr)->complete();
  }
  // After a handshake in good order it is for the server to end the stream: section 7.1.1.
  if (role_ == role::server || ending_) shut();
}

/// The stream goes on to deliver what is queued, for as long as its idle timeout allows.
void endpoint::shut() {
  if (shut_.is_set()) return;
  disarm();
  shut_.set();
  output_wait closing = link_->close();
  if (!stream_of(*link_).begin(closing)) closing.unlink();  // nobody waits for it
}

}  // namespace pinshard::detail::ws
