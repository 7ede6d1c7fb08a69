// Frames one response, and puts it on its connection.
#pragma once

#include "date_field.hpp"
#include "head.hpp"
#include "text_cursor.hpp"

#include <pinshard/net/http/response.hpp>
#include <pinshard/net/tcp/connection.hpp>

#include <cstdint>
#include <optional>

namespace pinshard::detail::http1 {

class reply {
 public:
  reply(tcp::connection& peer, const request_head& asked, date_field& date) noexcept
      : peer_(&peer),
        asked_(&asked),
        date_(&date),
        awaits_continue_(asked.expects_continue && asked.length != 0U) {}

  [[nodiscard]] static bool can_send(const http::response& answer) noexcept {
    return answer.status_ >= min_status && answer.status_ <= max_status && !answer.flaw_;
  }
  /// Why `answer` cannot be sent, if it cannot.
  static error flaw_in(const http::response& answer);
  /// Whether `answer` needs stream() and not send().
  [[nodiscard]] bool streams(const http::response& answer) const noexcept {
    return answer.streamed_ != nullptr && has_body(answer.status_);
  }

  /// A 101. If a middleware gives it another status, it is a response with an empty body.
  [[nodiscard]] static http::response switching(successor next);
  [[nodiscard]] static bool switches(const http::response& answer) noexcept;
  /// For an answer that switches().
  [[nodiscard]] successor send_switch(http::response& answer);

  /// Queues the whole of it, however full the queue is.
  void send(http::response& answer);
  task<> stream(http::response& answer);
  // For the body_writer.
  task<> write(buffer data);
  task<> flush();

  /// Tells a client that is waiting for it to send its body, unless the response has begun.
  void send_continue();
  [[nodiscard]] bool awaits_continue() const noexcept { return awaits_continue_; }

  [[nodiscard]] bool begun() const noexcept { return begun_; }
  /// Ends a response that has begun in a way that the client cannot take for a whole one.
  void break_off() noexcept;
  /// Makes this the connection's last response.
  void close_afterwards() noexcept { closes_ = true; }
  [[nodiscard]] bool closes() const noexcept { return closes_; }

 private:
  [[nodiscard]] bool has_body(int status) const noexcept {
    return status != 204 && status != 205 && status != 304 && asked_->method != "HEAD";
  }
  void put_framing(text_cursor& out, const http::response& answer) noexcept;
  void put_persistence(text_cursor& out, const http::response& answer) noexcept;
  void queue_head(const http::response& answer, std::string_view start_of_body = {});

  tcp::connection* peer_;
  const request_head* asked_;
  date_field* date_;
  const http::response* streaming_ = nullptr;
  std::optional<std::uint64_t> unwritten_;  // of a streamed body whose length is known
  bool awaits_continue_;
  bool begun_ = false;
  bool closes_ = false;
};

}  // namespace pinshard::detail::http1
