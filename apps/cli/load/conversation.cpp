// The closed loop and the open loop, reconnecting, and the accounts of every protocol.
#include "conversation.hpp"

#include "messages.hpp"

#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace load {
namespace {

using namespace pinshard;
using seconds = std::chrono::duration<double>;

// Some servers never answer a half-close, which is no fault.
constexpr duration patience_at_hang_up = 500ms;

// A larger request goes out in pieces, so that no connection holds a copy of all of it.
constexpr std::size_t slice_size = std::size_t{64} * 1024;

bool is_one_long_round(const plan& wanted) noexcept {
  return wanted.rate && !wanted.target.is_http();
}

}  // namespace

task<> conversation::run() {
  const plan& wanted = *context_->wanted;
  const time_point deadline = end() + wanted.timeout;
  error failure = (co_await within(deadline, talk())).error();
  if (failure == errc::cancelled) {
    write_off(true);
    co_await fail(failure);
  }
  if (failure == errc::timed_out && now() >= deadline) {
    failure = error(errc::timed_out, fmt::format("replies were still missing {} after the end",
                                                 format_duration(wanted.timeout)));
  }
  if (failure) give_up(std::move(failure));
}

task<> conversation::talk() {
  const bool at_once = can_send_round_at_once();
  co_await sleep_until(context_->start).or_fail();
  for (last_reply_ = now(); has_more_to_ask();) {
    round_began_ = last_reply_;
    if (due(answered_) > last_reply_) co_await sleep_until(due(answered_)).or_fail();
    for (const std::uint64_t total = total_after_round(); answered_ < total;) {
      if (link_ == link::closed) co_await reconnect().or_fail();
      if (at_once && peer_.messages() != nullptr) {
        std::ignore = co_await peer_.messages()->write_binary(protocol_->request(sent_++));
        co_await receive_until(total).or_fail();
      } else if (at_once) {
        tcp::connection& stream = *peer_.bytes();
        // Whatever fails a write also ends the reading, and only that can tell if it is a fault.
        while (sent_ < total) std::ignore = co_await stream.write(protocol_->request(sent_++));
        co_await receive_until(total).or_fail();
      } else {
        co_await send_while_receiving(total).or_fail();
      }
    }
  }
}

/// What the old connection left unanswered is sent again, and its wait goes on counting.
task<> conversation::reconnect() {
  // The old descriptor goes first, so that a run needs no more of them than it began with.
  co_await yield().or_fail();
  peer_ = co_await context_->dial.open(number_).or_fail();
  link_ = link::reopened;
  context_->found.resent += sent_ - answered_;
  sent_ = answered_;
  ++context_->found.reconnections;
}

task<> conversation::send_while_receiving(std::uint64_t total) {
  return with_group([this, total](task_group& both) {
    both.spawn([this, total] { return send_until(total); });
    return receive_until(total);
  });
}

task<> conversation::send_until(std::uint64_t total) {
  while (sent_ < total) {
    if (due(sent_) > now()) co_await sleep_until(due(sent_)).or_fail();
    // After a write has failed, replies that came before must still be read.
    if (websocket::connection* socket = peer_.messages()) {
      if (!co_await socket->write_binary(protocol_->request(sent_++))) co_return;
      continue;
    }
    for (auto rest = protocol_->request(sent_++); !rest.empty();) {
      const auto slice = rest.first(std::min(rest.size(), slice_size));
      if (!co_await peer_.bytes()->write(slice)) co_return;
      rest = rest.subspan(slice.size());
    }
  }
}

task<> conversation::receive_until(std::uint64_t total) {
  return peer_.bytes() != nullptr ? receive_bytes_until(total) : receive_messages_until(total);
}

task<> conversation::receive_messages_until(std::uint64_t total) {
  websocket::connection& socket = *peer_.messages();
  while (answered_ < total) {
    const std::optional<websocket::message> echo = co_await socket.read().or_fail();
    result<> taken =
        echo ? check_shape(*echo, answered_, protocol_->largest_request()) : closed_early(socket);
    if (echo && taken) taken = take(echo->data.bytes());
    if (!taken) co_await fail(taken.error());
  }
}

task<> conversation::receive_bytes_until(std::uint64_t total) {
  while (answered_ < total && link_ != link::closed) {
    const result<buffer> data = co_await peer_.bytes()->read();
    const bool ended = !data || data->empty();
    const result<> taken = ended ? take_end(data.error()) : take(data->bytes());
    if (!taken) co_await fail(taken.error());
  }
}

result<> conversation::take(protocol::bytes received) {
  const time_point arrival = now();
  while (!received.empty()) {
    if (answered_ == sent_ || link_ == link::closed) return protocol_->surplus();
    const protocol::reading read = protocol_->read(answered_, received);
    if (!read) return read.error();
    if (const std::optional<reply>& whole = *read) count(*whole, arrival);
  }
  return {};
}

/// A server may close an idle connection just as a request sets out, so that alone is no fault. It
/// is one if the connection was opened for that very request.
result<> conversation::take_end(const error& failure) {
  // Under TLS 1.3, a server that wanted a certificate says so only after the handshake.
  if (failure == errc::cancelled || failure == errc::bad_certificate) return failure;
  const protocol::reading read = protocol_->read_end(answered_, failure);
  if (!read) return read.error();
  if (const std::optional<reply>& whole = *read) count(*whole, now());
  if (link_ == link::reopened) {
    return error(errc::unexpected_end, "the server closed a new connection without answering");
  }
  disconnect();
  return {};
}

/// The warm-up goes by when a reply comes. Going by when its request was due would hide a backlog
/// that outlasts the warm-up, and the time spent on it would lower the rate.
void conversation::count(const reply& whole, time_point arrival) {
  outcome& found = context_->found;
  if (arrival < context_->warm()) {
    ++found.warm_up_requests;
    if (whole.status) ++found.warm_up_statuses[*whole.status];
  } else {
    const duration latency = arrival - due(answered_);
    found.latency.record(latency);
    if (whole.status) found.latency_by_status[*whole.status].record(latency);
    found.replies.record(arrival - context_->warm());
    ++found.requests;
  }

  last_reply_ = arrival;
  ++answered_;
  link_ = link::open;
  if (whole.last) disconnect();
}

/// With a reset, which leaves no port waiting in TIME_WAIT: a run may reconnect for every request.
void conversation::disconnect() noexcept {
  link_ = link::closed;
  peer_.abort();
}

void conversation::give_up(error why) {
  write_off(why == errc::timed_out);
  context_->found.fail(std::move(why));
}

/// Requests that were due and never answered count with their wait so far, sent or not. Otherwise a
/// server could improve its percentiles by stalling.
void conversation::write_off(bool still_waiting) {
  outcome& found = context_->found;
  const time_point time = now();
  const std::uint64_t owed =
      context_->wanted->rate ? std::max(due_before(std::min(time, end())), sent_) : sent_;
  if (still_waiting) {
    const std::uint64_t stride = ((owed - answered_) / 1'000) + 1;
    for (std::uint64_t request = answered_; request < owed; request += stride) {
      found.latency.record(time - due(request), std::min(stride, owed - request));
    }
  }
  found.unanswered += owed - answered_;
  disconnect();
}

task<> conversation::hang_up() {
  if (link_ == link::closed) co_return;
  if (websocket::connection* socket = peer_.messages()) {
    if (!co_await within(patience_at_hang_up, socket->close())) disconnect();
    co_return;
  }
  const auto last_words = co_await within(patience_at_hang_up, [this]() -> task<buffer> {
    co_await peer_.bytes()->close_write().or_fail();
    co_return co_await peer_.bytes()->read();
  });
  if (last_words && !last_words->empty()) give_up(protocol_->surplus());
}

/// In the closed loop every connection asks at least once, however short the run.
bool conversation::has_more_to_ask() const noexcept {
  if (context_->wanted->rate) return answered_ < due_before(end());
  return answered_ == 0 || last_reply_ < end();
}

std::uint64_t conversation::total_after_round() const noexcept {
  const plan& wanted = *context_->wanted;
  if (is_one_long_round(wanted)) return due_before(end());
  const std::uint64_t most = answered_ + wanted.http.pipeline;
  if (!wanted.rate) return most;
  return std::clamp(due_before(std::min(now(), end())), answered_ + 1, most);
}

/// Then no write can wait for the server, and one task can do without a second to read meanwhile.
bool conversation::can_send_round_at_once() const noexcept {
  const plan& wanted = *context_->wanted;
  return !is_one_long_round(wanted) &&
         wanted.http.pipeline * protocol_->largest_request() <= slice_size;
}

/// In the open loop, requests fall due at even intervals and go round the connections.
time_point conversation::due(std::uint64_t request) const noexcept {
  const plan& wanted = *context_->wanted;
  if (!wanted.rate) return round_began_;
  const auto place = static_cast<double>((request * wanted.connections) + number_);
  return context_->start + std::chrono::duration_cast<duration>(seconds(place / *wanted.rate));
}

/// How many of this connection's requests fall due before `time`.
std::uint64_t conversation::due_before(time_point time) const noexcept {
  const plan& wanted = *context_->wanted;
  const auto nanoseconds = static_cast<double>(std::max(time - context_->start, 0ns).count());
  const auto in_all =
      static_cast<std::uint64_t>(std::ceil(nanoseconds * wanted.rate.value_or(0) / 1e9));
  return (in_all + wanted.connections - 1 - number_) / wanted.connections;
}

}  // namespace load
