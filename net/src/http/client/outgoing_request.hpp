// Frames one request, and puts it on a connection.
#pragma once

#include "url.hpp"

#include <pinshard/net/http/client.hpp>
#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::detail::http1 {

/// Why `asked` cannot be sent to `place`, if it cannot.
error flaw_in(const http::client_request& asked, const url& place);

class outgoing_request {
 public:
  /// `asked` must have no flaw.
  outgoing_request(http::client_request asked, url place) noexcept
      : asked_(std::move(asked)), place_(std::move(place)) {}

  [[nodiscard]] const std::string& method() const noexcept { return asked_.method; }
  [[nodiscard]] const url& place() const noexcept { return place_; }
  /// Whether sending it twice does no harm: RFC 9110 section 9.2.2.
  [[nodiscard]] bool repeatable() const noexcept;

  /// Queues the head, and the body too if that is small. It starts afresh each time.
  void begin(tcp::connection& peer);
  /// Queues the rest as the server makes room, unless it takes nothing for `patience`. If it is
  /// cancelled, the next call goes on from there. If the connection breaks, it gives up and
  /// succeeds, since the server may have answered first.
  task<> send_rest(tcp::connection& peer, duration patience);
  void give_up() noexcept {
    if (sending()) state_ = state::given_up;
  }

  [[nodiscard]] bool sending() const noexcept { return state_ == state::sending; }
  [[nodiscard]] bool all_queued() const noexcept { return state_ == state::all_queued; }
  [[nodiscard]] bool asks_to_close() const noexcept { return asks_to_close_; }

 private:
  enum class state : std::uint8_t { sending, all_queued, given_up };

  [[nodiscard]] std::optional<std::uint64_t> length() const noexcept {
    return asked_.read_body ? asked_.content_length : asked_.body.size();
  }
  void queue_slice(stream& output);
  result<> queue_piece(stream& output, buffer piece);

  http::client_request asked_;
  url place_;
  std::uint64_t queued_ = 0;  // of the body
  state state_ = state::sending;
  bool asks_to_close_ = false;
};

}  // namespace pinshard::detail::http1
