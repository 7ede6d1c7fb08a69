// One request and its response.
#pragma once

#include "body_decoder.hpp"
#include "head.hpp"
#include "reply.hpp"

#include <pinshard/net/http/server.hpp>
#include <pinshard/sched/metrics.hpp>

namespace pinshard::detail::http1 {

/// What one shard's connections of one server have in common.
struct site {
  http::handler answer;
  request_limits limits;
  bool shed;
  date_field date{};
  /// In a drain: a request that arrives after this is its connection's last.
  time_point pipelines_end = never;
};

class exchange {
 public:
  /// `input` is what the connection has received after `head`, in the buffer that holds that too.
  exchange(tcp::connection& peer, site& host, const request_head& head, buffer& input) noexcept
      : peer_(&peer),
        site_(&host),
        head_(&head),
        input_(&input),
        body_(head.length, host.limits),
        body_slack_(host.limits.body_timeout),
        reply_(peer, head, host.date) {}
  exchange(exchange&&) = delete;
  exchange& operator=(exchange&&) = delete;
  ~exchange() = default;

  // For the request.

  [[nodiscard]] const request_head& head() const noexcept { return *head_; }
  [[nodiscard]] tcp::connection& peer() const noexcept { return *peer_; }
  task<buffer> read();
  task<buffer> read_all(std::size_t limit);
  [[nodiscard]] int status_for(const error& failure) const noexcept;

  // For the connection, in this order.

  /// `recent` is the shard's recent_time().
  task<http::response> call_handler(time_point recent);
  /// Answers if that needs no waiting, as it mostly does not. If it gives false, await finish().
  bool try_finish(result<http::response>& outcome);
  /// Gives what is to take the connection over, if the answer was a 101.
  task<successor> finish(result<http::response> outcome);
  [[nodiscard]] bool closes() const noexcept { return reply_.closes(); }

 private:
  task<buffer> next_piece();
  task<> receive_more();
  buffer take_input(std::size_t size);
  error refuse(refusal why, errc code);
  void close_unless_more_has_come();
  void answer_for_failure(const error& failure);
  [[nodiscard]] bool worth_skipping_body() const noexcept;

  tcp::connection* peer_;
  site* site_;
  const request_head* head_;
  buffer* input_;
  buffer head_storage_;  // once the input has moved on
  bool head_is_in_input_ = true;
  bool reading_ = false;
  body_decoder body_;
  buffer gathered_;      // by a read_all() that has not ended, or was cancelled
  duration body_slack_;  // how much longer the client may keep us waiting
  std::optional<refusal> refusal_;
  error body_failure_;
  reply reply_;
  http::request request_{*this};
  metrics::request_timer timer_;
};

}  // namespace pinshard::detail::http1
