// The status line, the fields that the server adds, and the three ways to delimit a body.
#include "reply.hpp"

#include "../tcp/stream.hpp"
#include "syntax.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace pinshard::detail::http1 {
namespace {

// Up to this size, copying a body behind its head costs less than sending two pieces.
constexpr std::size_t cheap_to_copy = 1024;

class digits {
 public:
  explicit digits(std::uint64_t number, int base = 10) noexcept
      : end_(std::to_chars(text_.begin(), text_.end(), number, base).ptr) {}
  digits(digits&&) = delete;
  [[nodiscard]] std::string_view text() const noexcept { return {text_.data(), end_}; }

 private:
  std::array<char, 20> text_;
  const char* end_;
};

}  // namespace

error reply::flaw_in(const http::response& answer) {
  if (answer.status_ < 200 || answer.status_ > 599) [[unlikely]] {
    return {errc::invalid_argument,
            fmt::format("a response's status must be from 200 to 599, not {}", answer.status_)};
  }
  return answer.flaw_ ? answer.flaw_ : error();
}

bool reply::has_body(int status) const noexcept {
  return status != 204 && status != 205 && status != 304 && asked_->method != "HEAD";
}

bool reply::streams(const http::response& answer) const noexcept {
  return answer.streamed_ != nullptr && has_body(answer.status_);
}

void reply::send(http::response& answer) {
  if (!has_body(answer.status_)) {
    queue_head(answer);
  } else if (answer.body_.size() <= cheap_to_copy) {
    queue_head(answer, answer.body_.text());
  } else {
    queue_head(answer);
    peer_->stream().write_at_once(std::move(answer.body_));
  }
}

void reply::queue_head(const http::response& answer, std::string_view start_of_body) {
  const int status = answer.status_;
  std::optional<std::uint64_t> length = answer.body_.size();
  if (answer.streamed_) length = answer.streamed_->length;
  if (status == 205) length = 0;
  const digits length_digits(length.value_or(0));

  // RFC 9112 section 6.3. HTTP/1.0 has no chunks, so there only the close can end the body.
  std::array<std::string_view, 3> framing{};
  if (status != 204 && status != 304) {
    if (length) {
      framing = {"Content-Length: ", length_digits.text(), crlf};
    } else if (!asked_->http_1_0) {
      framing = {"Transfer-Encoding: chunked\r\n"};
    } else {
      closes_ = true;
    }
  }

  // Nobody can know whether a client that was never told to go on will still send its body.
  closes_ = closes_ || answer.closes_ || !asked_->keep_alive || awaits_continue_;
  std::string_view connection;
  if (closes_ && !answer.closes_) connection = "Connection: close\r\n";
  if (!closes_ && asked_->http_1_0) connection = "Connection: keep-alive\r\n";

  detail::stream& output = peer_->stream();
  const std::string_view date = answer.has_date_ ? "" : date_->line(output.turn_time());
  output.write_at_once(joined("HTTP/1.1 ", digits(static_cast<unsigned>(status)).text(), " ",
                              phrase_for(status), crlf, date, answer.fields_.text(), framing[0],
                              framing[1], framing[2], connection, crlf, start_of_body));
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
  if (!unwritten_ && !asked_->http_1_0) peer_->stream().write_at_once(buffer("0\r\n\r\n"));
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
    data = joined(digits(size, 16).text(), crlf, data.text(), crlf);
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
  peer_->stream().write_at_once(buffer("HTTP/1.1 100 Continue\r\n\r\n"));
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
