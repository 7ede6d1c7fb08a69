// One end of a WebSocket whose opening handshake is over.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/detail/message_wait.hpp>
#include <pinshard/net/websocket/message.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/task.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace pinshard::websocket {

inline constexpr duration default_close_timeout = 5s;

/// Belongs to the shard that made it, and must outlive every call of its members. One task may read
/// while any number write. Destroying one that is open sends close_code::going_away.
///
/// Pings and the peer's Close are answered whether or not a task reads, unless they are behind two
/// messages that have not been read.
class connection : detail::shard_local {
 public:
  /// For the library.
  explicit connection(detail::ws::endpoint& owned) noexcept : endpoint_(&owned) {}
  connection(connection&& other) noexcept : endpoint_(std::exchange(other.endpoint_, nullptr)) {}
  connection& operator=(connection&& other) noexcept {
    connection taken(std::move(other));
    std::swap(endpoint_, taken.endpoint_);
    return *this;
  }
  ~connection();

  /// The next message as a std::optional, which is empty once the peer's Close has come. Any other
  /// end is a failure. A cancelled read takes nothing, so the next read gets what it missed.
  detail::ws::message_wait read() noexcept { return detail::ws::message_wait(endpoint()); }

  /// Succeeds once the message is queued, and waits while the peer is slow. A cancelled write has
  /// queued nothing. Text must be UTF-8. Once a Close has been sent, this is errc::closed.
  task<> write(message whole);
  /// These copy at once, so the bytes need not outlive the call.
  task<> write_text(std::string_view text) { return write({message_kind::text, buffer(text)}); }
  task<> write_binary(std::span<const std::byte> bytes) {
    return write({message_kind::binary, buffer(bytes)});
  }

  /// Sends a Close behind what is queued, unless one has been sent, and waits for the peer's, for
  /// at most the close_timeout. Messages that come meanwhile are dropped. `reason` is at most 123
  /// bytes of UTF-8. Cancelling it only ends the waiting.
  task<> close(close_code code = close_code::normal, std::string reason = {});

  /// Drops whatever is queued and resets the connection, with no Close.
  void abort() noexcept;

  /// Empty until the peer's Close has come.
  [[nodiscard]] std::optional<closure> peer_closure() const;
  /// The subprotocol that was agreed on, or empty.
  [[nodiscard]] std::string_view protocol() const noexcept;
  /// Works until the connection has closed.
  result<address> peer_address() const;

  /// False once it has been moved from.
  explicit operator bool() const noexcept { return endpoint_ != nullptr; }

 private:
  friend detail::ws::endpoint& endpoint_of(const connection& peer) noexcept {
    return peer.endpoint();
  }
  [[nodiscard]] detail::ws::endpoint& endpoint() const noexcept {
    detail::require(endpoint_ != nullptr, "a WebSocket was used after it was moved from");
    return *endpoint_;
  }

  detail::ws::endpoint* endpoint_;
};

}  // namespace pinshard::websocket
