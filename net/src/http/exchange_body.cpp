// Reads a request's body as the handler asks for it.
#include "exchange.hpp"

#include "sole_reader.hpp"

#include <pinshard/sched/scope.hpp>

#include <algorithm>

namespace pinshard::detail::http1 {
namespace {

constexpr const char* two_readers = "two tasks are reading one request's body at once";

/// How long `bytes` may take at `rate`, as far as that is below `most`.
duration time_for(std::size_t bytes, std::uint64_t rate, duration most) noexcept {
  if (rate == 0) return most;
  const auto earned = std::chrono::nanoseconds(bytes * std::nano::den / rate);
  return std::min(earned, most);
}

}  // namespace

task<buffer> exchange::read() {
  const sole_reader reading(reading_, two_readers);
  if (!gathered_.empty()) co_return std::exchange(gathered_, {});
  co_return co_await next_piece();
}

task<buffer> exchange::read_all(std::size_t limit) {
  const sole_reader reading(reading_, two_readers);
  while (gathered_.size() + body_.known_rest() <= limit) {
    buffer piece = co_await next_piece().or_fail();
    if (piece.empty()) co_return std::exchange(gathered_, {});
    if (gathered_.size() + piece.size() > limit) break;
    if (gathered_.empty()) {
      gathered_ = std::move(piece);
    } else {
      gathered_.append(piece.bytes());
    }
  }
  co_return refuse({.status = 413, .reason{}}, errc::limit_exceeded);
}

task<buffer> exchange::next_piece() {
  if (body_failure_) co_return body_failure_;
  reply_.send_continue();
  while (!body_.done()) {
    if (input_->empty()) co_await receive_more().or_fail();
    const auto found = body_.next(input_->text());
    if (!found) {
      const bool malformed = found.error().status == 400;
      co_return refuse(found.error(), malformed ? errc::invalid_argument : errc::limit_exceeded);
    }
    input_->remove_prefix(found->framing);
    if (found->data != 0) co_return take_input(found->data);
  }
  co_return buffer();
}

buffer exchange::take_input(std::size_t size) {
  if (size == input_->size() && !head_is_in_input_) return std::exchange(*input_, {});
  buffer piece(input_->bytes().first(size));
  input_->remove_prefix(size);
  return piece;
}

task<> exchange::receive_more() {
  const time_point began = now();
  result<buffer> more = co_await within(body_slack_, peer_->read());
  body_slack_ -= now() - began;
  if (more.error() == errc::timed_out) {
    co_await fail(refuse({408, "the body came too slowly"}, errc::timed_out));
  }
  buffer data = co_await std::move(more).or_fail();
  if (data.empty()) co_await fail(refuse({400, "the body was cut short"}, errc::unexpected_end));

  const request_limits& limits = site_->limits;
  body_slack_ = std::max(body_slack_, 0ns);
  body_slack_ += time_for(data.size(), limits.min_body_rate, limits.body_timeout - body_slack_);
  if (std::exchange(head_is_in_input_, false)) head_storage_ = std::move(*input_);
  *input_ = std::move(data);
}

error exchange::refuse(refusal why, errc code) {
  refusal_ = why;
  reply_.close_afterwards();
  const std::string_view reason = why.reason.empty() ? phrase_for(why.status) : why.reason;
  return body_failure_ = error(code, "reading a request: " + std::string(reason));
}

}  // namespace pinshard::detail::http1
