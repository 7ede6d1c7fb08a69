// Sends a request, decides whether to send it again, and reads the response.
#include "round_trip.hpp"

#include "../sole_reader.hpp"
#include "stage.hpp"

#include <pinshard/sched/race.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

#include <limits>

namespace pinshard::detail::http1 {
namespace {

using fate = connection_pool::lease::fate;

constexpr unsigned max_interim_responses = 32;
// So that one more piece always fits.
constexpr std::size_t most_to_gather = buffer::max_size / 2;
constexpr const char* awaiting_head = "waiting for the response";
constexpr const char* reading_body = "reading the response's body";
constexpr const char* two_readers = "two tasks are reading one response's body at once";

void move_to_end(buffer& whole, buffer more) {
  if (whole.empty()) {
    whole = std::move(more);
  } else {
    whole.append(more.bytes());
  }
}

}  // namespace

error round_trip::named(const error& failure) const {
  return at_stage(failure, fmt::format("{} {}", request_.method(), request_.place().origin()));
}

task<> round_trip::start() {
  lease_.home().tally().add(shard_counter::client_requests);
  co_await lease_.take_place().or_fail();
  if (lease_.connected()) {
    // The server may have been closing it as idle while the request was on its way.
    const result<> first_try = co_await await_head();
    if (first_try || heard_ || !connection_ended_ || !request_.repeatable()) {
      co_return co_await first_try.or_fail();
    }
    lease_.home().tally().add(shard_counter::client_retries);
  }
  co_await lease_.connect(request_.place()).or_fail();
  co_await await_head().or_fail();
}

task<> round_trip::await_head() {
  // A request that has left cannot be taken back.
  co_await check_cancelled().or_fail();
  request_.begin(lease_.peer());
  const http::client_options& settings = lease_.settings();
  response_parser parser(settings.header_limit);
  stall_watch watch(settings.response_timeout);
  do {
    buffer data = co_await receive(awaiting_head, watch).or_fail();
    if (data.empty()) {
      co_await fail({errc::unexpected_end,
                     heard_ ? "the server closed the connection within the response's header"
                            : "the server closed the connection without a response"});
    }
    heard_ = true;
    move_to_end(input_, std::move(data));
  } while (!co_await take_head(parser).or_fail());
  begin_body();
  if (only_sending()) co_await finish_sending().or_fail();
}

/// Says whether the final head has come.
result<bool> round_trip::take_head(response_parser& parser) {
  for (;;) {
    const result<std::size_t> size = parser.parse(input_.text(), head_);
    // Also for one that is too long, so that errc::limit_exceeded means a full pool.
    if (!size) return error(errc::protocol_error, size.error().message());
    if (*size == 0) return false;
    fields_ = head_.fields;
    head_.fields = fields_;
    head_.reason = {};
    input_.remove_prefix(*size);
    if (head_.status >= 200) return true;
    if (head_.status == 101) {
      return error(errc::protocol_error, "the server switched protocols without being asked to");
    }
    if (++interim_responses_ > max_interim_responses) {
      return error(
          errc::protocol_error,
          fmt::format("the server sent more than {} interim responses", max_interim_responses));
    }
  }
}

void round_trip::begin_body() {
  // The server wants no more of it: RFC 9112 section 9.5.
  if (head_.status >= 300 && !head_.keep_alive) request_.give_up();
  const request_limits limits{.header_limit = lease_.settings().header_limit,
                              .body_limit = std::numeric_limits<std::uint64_t>::max()};
  if (!head_.has_body(request_.method())) {
    body_.emplace(0, limits);
  } else if (head_.length || head_.chunked) {
    body_.emplace(head_.length, limits);
  }
  decode();
}

/// The connection's next bytes. The `watch` starts when there is nothing left to queue.
task<buffer> round_trip::receive(const char* stage, stall_watch& watch) {
  tcp::connection& peer = lease_.peer();
  result<buffer> data = errc::cancelled;
  if (request_.sending()) {
    const auto read = [&]() -> task<> { data = co_await peer.read(); };
    auto [input, sent] =
        co_await race(read, request_.send_rest(peer, lease_.settings().body_timeout)).or_fail();
    if (!sent && sent.error() != errc::cancelled) co_return sent.error();
  }
  if (data.error() == errc::cancelled) {
    do {
      data = co_await within(watch.next_look(), peer.read());
    } while (expired(data.error()) && watch.look_at(stream_of(peer)));
  }
  if (data) {
    connection_ended_ = data->empty();
    co_return data;
  }
  connection_ended_ = data.error() != errc::cancelled && data.error() != std::errc::timed_out;
  co_return at_stage(data.error(), stage, watch.patience());
}

task<buffer> round_trip::read() {
  const sole_reader reading(reading_, two_readers);
  while (ready_.empty() && !finished_) co_await receive_body().or_fail();
  co_return std::exchange(ready_, {});
}

task<buffer> round_trip::read_all(std::size_t limit) {
  const sole_reader reading(reading_, two_readers);
  limit = std::min(limit, most_to_gather);
  for (;;) {
    const std::uint64_t to_come = body_ ? body_->known_rest() : 0;
    if (to_come > limit || ready_.size() > limit - to_come) {
      co_return named({errc::limit_exceeded,
                       fmt::format("the response's body is longer than {} bytes", limit)});
    }
    if (finished_) co_return std::exchange(ready_, {});
    co_await receive_body().or_fail();
  }
}

/// A failure is left for the next call, so that the bytes before it can be read first.
task<> round_trip::receive_body() {
  if (failure_) co_await fail(failure_);
  if (only_sending()) {
    const result<> sent = co_await finish_sending();
    if (sent.error() == errc::cancelled) co_await fail(errc::cancelled);
    if (!sent) break_off(sent.error());
    co_return;
  }
  stall_watch watch(lease_.settings().body_timeout);
  result<buffer> data = co_await receive(reading_body, watch);
  if (data.error() == errc::cancelled) co_await fail(errc::cancelled);
  if (!data) {
    break_off(data.error());
  } else if (data->empty()) {
    note_end_of_input();
  } else {
    input_ = *std::move(data);
    decode();
  }
}

/// All that has come, so that the connection is free as soon as it can be.
void round_trip::decode() {
  if (!body_) {
    move_to_end(ready_, std::exchange(input_, {}));
    return;
  }
  while (!input_.empty() && !body_->done()) {
    const auto found = body_->next(input_.text());
    if (!found) {
      break_off({errc::protocol_error, "the response has malformed chunks or too long a trailer"});
      return;
    }
    input_.remove_prefix(found->framing);
    if (found->data == input_.size()) {
      move_to_end(ready_, std::exchange(input_, {}));
    } else {
      ready_.append(input_.bytes().first(found->data));
      input_.remove_prefix(found->data);
    }
  }
  // A server that has accepted a request and keeps the connection expects the rest of it.
  const bool rest_expected = request_.sending() && head_.status < 300 && head_.keep_alive;
  if (body_->done() && !rest_expected) finish();
}

task<> round_trip::finish_sending() {
  co_await request_.send_rest(lease_.peer(), lease_.settings().body_timeout).or_fail();
  finish();
}

void round_trip::note_end_of_input() {
  if (!body_) {
    finish();
    return;
  }
  const std::string where = head_.chunked
                                ? "before the last chunk"
                                : fmt::format("{} bytes before the end", body_->known_rest());
  break_off({errc::unexpected_end,
             fmt::format("the server closed the connection {} of the response's body", where)});
}

void round_trip::finish() noexcept {
  finished_ = true;
  if (!request_.all_queued() || !input_.empty()) {
    lease_.end(fate::reset);
  } else {
    const bool stays_open = body_ && head_.keep_alive && !request_.asks_to_close();
    lease_.end(stays_open ? fate::reuse : fate::close);
  }
  input_ = {};
}

void round_trip::break_off(const error& failure) {
  failure_ = named(failure);
  lease_.end(fate::reset);
}

}  // namespace pinshard::detail::http1
