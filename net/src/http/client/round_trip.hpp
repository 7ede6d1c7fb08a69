// One request of a client, from the wait for a connection to the end of its response.
#pragma once

#include "../body_decoder.hpp"
#include "connection_pool.hpp"
#include "outgoing_request.hpp"
#include "response_head.hpp"
#include "stall_watch.hpp"

namespace pinshard::detail::http1 {

/// No task runs on its behalf, so it can be destroyed whenever none of its own is being awaited.
/// What is left of the request's body is therefore sent during the waits for the response.
class round_trip : public pooled {
 public:
  round_trip(std::shared_ptr<connection_pool> pool, outgoing_request request)
      : request_(std::move(request)), lease_(std::move(pool), request_.place()) {}
  round_trip(round_trip&&) = delete;
  round_trip& operator=(round_trip&&) = delete;
  ~round_trip() { require(!reading_, "a response was destroyed while a task was reading it"); }

  /// Sends the request, and ends when the final response's head has come. If all of the response
  /// has, it does the rest too.
  task<> start();
  /// Once start() has succeeded.
  [[nodiscard]] const response_head& head() const noexcept { return head_; }
  task<buffer> read();
  task<buffer> read_all(std::size_t limit);

  /// Puts the method and the origin before `failure`.
  error named(const error& failure) const;

 private:
  task<> await_head();
  result<bool> take_head(response_parser& parser);
  void begin_body();
  task<buffer> receive(const char* stage, stall_watch& watch);
  task<> receive_body();
  void decode();
  /// Whether all of the response has come, and the rest of the request has yet to leave.
  [[nodiscard]] bool only_sending() const noexcept { return !finished_ && body_ && body_->done(); }
  task<> finish_sending();
  void note_end_of_input();
  void finish() noexcept;
  void break_off(const error& failure);

  outgoing_request request_;
  connection_pool::lease lease_;
  buffer input_;  // received, and not yet parsed
  buffer ready_;  // of the body: decoded, and not yet read
  std::string fields_;
  response_head head_;                // its fields lead into fields_
  std::optional<body_decoder> body_;  // nothing if the body ends with the connection
  error failure_;                     // what comes after ready_
  unsigned interim_responses_ = 0;
  bool heard_ = false;  // any byte of a response
  bool connection_ended_ = false;
  bool finished_ = false;
  bool reading_ = false;
};

}  // namespace pinshard::detail::http1
