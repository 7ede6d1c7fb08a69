// Takes heads from a connection's input, and gives each to an exchange.
//
// Only converse() lives while the connection is idle, so all that is large is in the others.
#include "conversation.hpp"

#include "../tcp/while_connected.hpp"
#include "give_way.hpp"
#include "syntax.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/scope.hpp>

namespace pinshard::detail::http1 {
namespace {

/// Some clients end a body with one: RFC 9112 section 2.2.
void skip_empty_lines(buffer& input) noexcept {
  while (input.text().starts_with(crlf)) input.remove_prefix(crlf.size());
}

/// For a head that did not come in one piece. Gives 0 if there were only empty lines.
task<head_size> await_head(tcp::connection& peer, const request_limits& limits, buffer& input) {
  const time_point deadline = later_by(now(), limits.header_timeout);
  for (head_scanner scanner;;) {
    result<buffer> more = co_await within(deadline, peer.read());
    if (more.error() == errc::timed_out) {
      co_return std::unexpected(refusal{408, "the header came too slowly"});
    }
    const buffer data = co_await std::move(more).or_fail();
    if (data.empty()) co_return std::unexpected(refusal{400, "the header was cut short"});
    input.append(data.bytes());
    skip_empty_lines(input);
    const head_size size = scanner.scan(input.text(), limits);
    if (!size || *size != 0 || input.empty()) co_return size;
  }
}

void refuse(tcp::connection& peer, site& host, const request_head& head, refusal why) {
  log_debug("a request was refused with {}: {}", why.status,
            why.reason.empty() ? phrase_for(why.status) : why.reason);
  http::response stock = stock_response(why.status, why.reason);
  reply last(peer, head, host.date);
  last.close_afterwards();
  last.send(stock);
}

/// Serves requests until no byte of another has come. Says whether the connection stays open.
task<bool> serve_batch(tcp::connection& peer, site& host, buffer input) {
  const shard& home = stream_of(peer).home();
  bool is_first = true;
  for (skip_empty_lines(input); !input.empty(); skip_empty_lines(input)) {
    request_head head;
    head_size size = read_head(input.text(), host.limits, head);
    if (size == 0U) [[unlikely]] {
      size = co_await await_head(peer, host.limits, input).or_fail();
      if (size == 0U) break;
      if (size) size = parse_head(input.text(), head);
    }
    if (!size || head.length > host.limits.body_limit) [[unlikely]] {
      refuse(peer, host, head, size ? refusal{.status = 413, .reason{}} : size.error());
      co_return false;
    }
    input.remove_prefix(*size);

    // Behind slow handlers, a long pipeline would hold up its own replies and everybody else.
    time_point recent = home.recent_time();
    if (!std::exchange(is_first, false) && home.turn_is_over(recent)) {
      stream_of(peer).note_work();
      co_await yield().or_fail();
      recent = home.recent_time();
    }
    exchange current(peer, host, head, input);
    result<http::response> outcome = co_await current.call_handler(recent);
    if (!current.try_finish(outcome)) {
      successor next = co_await current.finish(std::move(outcome)).or_fail();
      if (next) {
        stream_of(peer).cancel_on_failure(nullptr);  // or a drain would never find it idle
        co_await give_way_to(next(peer, std::move(input)));
      }
    }
    if (current.closes()) co_return false;
  }
  co_return true;
}

}  // namespace

task<> converse(tcp::connection& peer, site& host) {
  for (;;) {
    buffer input = co_await peer.read().or_fail();
    if (input.empty()) co_return;
    const bool stays_open =
        co_await while_connected(peer, serve_batch(peer, host, std::move(input))).or_fail();
    if (!stays_open) co_return;
    co_await peer.offer_move().or_fail();
  }
}

}  // namespace pinshard::detail::http1
