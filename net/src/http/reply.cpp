// The status line, the fields that the server adds, and the three ways to delimit a body.
#include "reply.hpp"

#include "../tcp/stream.hpp"
#include "syntax.hpp"

#include <fmt/core.h>

namespace pinshard::detail::http1 {
namespace {

// Up to this size, copying a body behind its head costs less than sending two pieces.
constexpr std::size_t cheap_to_copy = 1024;

constexpr int switching_protocols = 101;

// Bounds on the server's own lines.
constexpr std::size_t longest_framing =
    std::string_view("Content-Length: \r\n").size() + text_cursor::longest_number;
constexpr std::string_view stays_open = "Connection: keep-alive\r\n";

buffer as_chunk(std::string_view data) {
  buffer chunk =
      buffer::uninitialized(text_cursor::longest_number + data.size() + (2 * crlf.size()));
  text_cursor out(chunk);
  out.put_hex(data.size());
  out.put(crlf);
  out.put(data);
  out.put(crlf);
  chunk.remove_suffix(out.room());
  return chunk;
}

}  // namespace

error reply::flaw_in(const http::response& answer) {
  if (!switches(answer) && (answer.status_ < min_status || answer.status_ > max_status)) {
    return {errc::invalid_argument,
            fmt::format("a response's status must be from 200 to 599, not {}", answer.status_)};
  }
  return answer.flaw_ ? answer.flaw_ : error();
}

http::response reply::switching(successor next) {
  const auto no_body = [](http::body_writer& out) { return out.write(buffer()); };
  http::response answer(switching_protocols, "", no_body, 0);
  answer.streamed_->successor = std::move(next);
  return answer;
}

bool reply::switches(const http::response& answer) noexcept {
  return answer.status_ == switching_protocols && answer.streamed_ && answer.streamed_->successor;
}

successor reply::send_switch(http::response& answer) {
  constexpr std::string_view status = "HTTP/1.1 101 Switching Protocols\r\n";
  stream_of(*peer_).write_at_once(joined(status, answer.fields_.text(), crlf));
  begun_ = closes_ = true;
  return std::move(answer.streamed_->successor);
}

void reply::send(http::response& answer) {
  if (!has_body(answer.status_)) {
    queue_head(answer);
  } else if (answer.body_.size() <= cheap_to_copy) {
    queue_head(answer, answer.body_.text());
  } else {
    queue_head(answer);
    stream_of(*peer_).write_at_once(std::move(answer.body_));
  }
}

/// RFC 9112 section 6.3. HTTP/1.0 has no chunks, so there only the close can end the body.
[[gnu::always_inline]] inline void reply::put_framing(text_cursor& out,
                                                      const http::response& answer) noexcept {
  if (answer.status_ == 204 || answer.status_ == 304) return;
  std::optional<std::uint64_t> length = answer.body_.size();
  if (answer.streamed_) length = answer.streamed_->length;
  if (answer.status_ == 205) length = 0;
  if (length) {
    out.put("Content-Length: ");
    out.put_decimal(*length);
    out.put(crlf);
  } else if (!asked_->http_1_0) {
    out.put("Transfer-Encoding: chunked\r\n");
  } else {
    closes_ = true;
  }
}

inline void reply::put_persistence(text_cursor& out, const http::response& answer) noexcept {
  // Nobody can know whether a client that was never told to go on will still send its body.
  closes_ = closes_ || answer.closes_ || !asked_->keep_alive || awaits_continue_;
  if (closes_ && !answer.closes_) out.put("Connection: close\r\n");
  if (!closes_ && asked_->http_1_0) out.put(stays_open);
}

void reply::queue_head(const http::response& answer, std::string_view start_of_body) {
  detail::stream& output = stream_of(*peer_);
  const std::string_view status = status_line(answer.status_);
  const std::string_view date = date_->line(output.turn_time());
  const std::string_view fields = answer.fields_.text();
  buffer head =
      buffer::uninitialized(status.size() + date.size() + fields.size() + longest_framing +
                            stays_open.size() + crlf.size() + start_of_body.size());
  text_cursor out(head);
  out.put(status);
  if (!answer.has_date_) out.put(date);
  out.put(fields);
  put_framing(out, answer);
  put_persistence(out, answer);
  out.put(crlf);
  out.put(start_of_body);
  head.remove_suffix(out.room());
  output.write_at_once(std::move(head));
  begun_ = true;
}

task<> reply::stream(http::response& answer) {
  streaming_ = &answer;
  unwritten_ = answer.streamed_->length;
  http::body_writer writer(*this);
  co_await answer.streamed_->source(writer).or_fail();
  if (const std::uint64_t missing = unwritten_.value_or(0); missing != 0) {
    co_await fail({errc::unexpected_end,
                   fmt::format("the body ended {} bytes short of its stated length", missing)});
  }
  if (!begun_) queue_head(answer);
  if (!unwritten_ && !asked_->http_1_0) stream_of(*peer_).write_at_once(buffer("0\r\n\r\n"));
}

task<> reply::write(buffer data) {
  const std::size_t size = data.size();
  if (size > unwritten_.value_or(size)) {
    co_await fail({errc::limit_exceeded, "the body is longer than its stated length"});
  }
  if (!begun_) queue_head(*streaming_);
  if (unwritten_) {
    *unwritten_ -= size;
  } else if (size != 0 && !asked_->http_1_0) {  // an empty chunk would end the body
    data = as_chunk(data.text());
  }
  result<> queued = co_await peer_->write(std::move(data));
  if (!queued && unwritten_) *unwritten_ += size;
  co_await std::move(queued).or_fail();
}

task<> reply::flush() {
  if (!begun_) queue_head(*streaming_);
  co_await peer_->flush().or_fail();
}

void reply::send_continue() {
  if (begun_ || !std::exchange(awaits_continue_, false)) return;
  stream_of(*peer_).write_at_once(buffer("HTTP/1.1 100 Continue\r\n\r\n"));
}

void reply::break_off() noexcept {
  closes_ = true;
  // A reset drops earlier replies that are still queued, so it is only for when a close would lie.
  if (!unwritten_ && asked_->http_1_0) peer_->abort();
}

}  // namespace pinshard::detail::http1

namespace pinshard::http {

task<> body_writer::write(buffer data) {
  return reply_->write(std::move(data));
}

task<> body_writer::flush() {
  return reply_->flush();
}

}  // namespace pinshard::http
