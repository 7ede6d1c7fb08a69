// Calls the handler, and sees to it that the client gets one answer whatever comes of that.
#include "exchange.hpp"

#include "../tcp/stream.hpp"
#include "../text.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/scope.hpp>

namespace pinshard::detail::http1 {
namespace {

// A new connection costs the client less than sending more than this for nothing.
constexpr std::uint64_t most_to_skip = std::uint64_t{1} << 20U;
constexpr duration time_for_pipelines = 1s;

task<http::response> failing(error failure) {
  co_return failure;
}

task<http::response> shedding() {
  http::response refused = stock_response(503, "the server is overloaded");
  refused.add_header("Retry-After", "1");
  co_return refused;
}

}  // namespace

task<http::response> exchange::call_handler(time_point recent) {
  if (site_->shed && stream_of(*peer_).should_shed(recent)) [[unlikely]] {
    return shedding();
  }
  // One that only passes the request on is no coroutine, so it can throw right here.
  try {
    return site_->answer(request_);
  } catch (...) {
    return failing(error::from_exception(std::current_exception()));
  }
}

bool exchange::try_finish(result<http::response>& outcome) {
  const stream& output = stream_of(*peer_);
  if (output.draining()) [[unlikely]] {
    close_unless_more_has_come();
  }
  const bool simple = outcome && body_.done() && !reply_.streams(*outcome) &&
                      reply::can_send(*outcome) && !output.output_full() && !output.failure();
  if (simple) reply_.send(*outcome);
  return simple;
}

/// In a drain, requests that have come already are served too, so it is the last reply that says
/// "Connection: close". But a client may always have another on its way.
void exchange::close_unless_more_has_come() {
  stream& link = stream_of(*peer_);
  const bool more = link.has_unread_input() ||
                    head_scanner().scan(input_->text(), site_->limits).value_or(0) != 0;
  site_->pipelines_end = std::min(site_->pipelines_end, link.turn_time() + time_for_pipelines);
  if (body_.done() && more && link.last_read_came() < site_->pipelines_end) return;
  reply_.close_afterwards();
  if (more || !body_.done()) link.expect_late_input();
}

task<successor> exchange::finish(result<http::response> outcome) {
  // Waits for room, and fails if the connection has, so that nobody blames the handler for that.
  co_await peer_->write(buffer()).or_fail();

  error failure = outcome ? reply::flaw_in(*outcome) : outcome.error();
  if (!failure && reply::switches(*outcome)) {
    if (!head_->http_1_0) co_return reply_.send_switch(*outcome);
    outcome = stock_response(400, "HTTP/1.0 has no upgrades");
  }
  if (!failure && reply_.streams(*outcome)) {
    failure = (co_await reply_.stream(*outcome)).error();
    if (failure) co_await check_cancelled().or_fail();
  } else if (!failure) {
    if (!worth_skipping_body()) reply_.close_afterwards();
    reply_.send(*outcome);
  }
  if (failure) answer_for_failure(failure);

  // Many clients read no reply until they have sent all, and a drain must not fail them for that.
  const bool skips = !reply_.closes() || (peer_->draining() && !reply_.awaits_continue());
  for (std::uint64_t skipped = 0; skips && !body_.done();) {
    if (!worth_skipping_body() || skipped > most_to_skip) break;
    const result<buffer> piece = co_await next_piece();
    if (!piece) break;
    skipped += piece->size();
  }
  if (!body_.done()) reply_.close_afterwards();
  co_return successor();
}

int exchange::status_for(const error& failure) const noexcept {
  return status_in(failure).value_or(refusal_ ? refusal_->status : 500);
}

void exchange::answer_for_failure(const error& failure) {
  // The query stays out of the log, since it often holds secrets.
  if (status_for(failure) < 500) {
    log_debug("{} {} was refused: {}", head_->method, in_quotes(head_->path),
              refusal_ ? body_failure_ : failure);
  } else {
    log_error("the handler of {} {} failed: {}", head_->method, in_quotes(head_->path), failure);
  }
  if (reply_.begun()) {
    reply_.break_off();
    return;
  }
  if (!worth_skipping_body()) reply_.close_afterwards();
  const refusal why = refusal_.value_or(refusal{.status = 500, .reason{}});
  http::response answer =
      status_in(failure) ? response_for(failure) : stock_response(why.status, why.reason);
  reply_.send(answer);
}

bool exchange::worth_skipping_body() const noexcept {
  return !body_failure_ && body_.known_rest() <= most_to_skip;
}

}  // namespace pinshard::detail::http1
