// One connection, over TCP or a Unix socket and with or without TLS, and how to make one.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/detail/stream_waits.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/sched/task.hpp>

#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace pinshard::tcp {

/// Belongs to the shard that made it, and must be destroyed there. One task may read while any
/// number write. Destroying it closes it, and what was written is still delivered.
class connection : detail::shard_local {
 public:
  /// For the library.
  explicit connection(detail::stream& owned) noexcept : stream_(&owned) {}
  connection(connection&& other) noexcept : stream_(std::exchange(other.stream_, nullptr)) {}
  connection& operator=(connection&& other) noexcept {
    connection taken(std::move(other));
    std::swap(stream_, taken.stream_);
    return *this;
  }
  ~connection();

  /// The next bytes, or an empty buffer at the end of the stream. Bytes that came before a failure
  /// are read before it. A cancelled read takes nothing, so the next read gets what it missed.
  detail::input_wait read() noexcept { return detail::input_wait(stream()); }

  /// Succeeds once the data is queued, and waits while the queue is full. A turn's writes leave in
  /// one send, and a failure to send shows in a later call. A cancelled write has queued nothing.
  detail::output_wait write(buffer data) noexcept {
    return {stream(), detail::output_goal::write, std::move(data)};
  }
  /// These copy at once, so the bytes need not outlive the call.
  detail::output_wait write(std::span<const std::byte> bytes) { return write(buffer(bytes)); }
  detail::output_wait write(std::string_view text) { return write(buffer(text)); }

  /// Waits until the kernel has taken all that was written. Cancelling it only ends the waiting.
  detail::output_wait flush() noexcept { return {stream(), detail::output_goal::flush}; }

  /// Ends the outgoing stream after what was written, and waits until the kernel has taken it all.
  /// Reading goes on. Cancelling it only ends the waiting.
  detail::output_wait close_write() noexcept {
    return {stream(), detail::output_goal::close_write};
  }

  /// As close_write(), and also ends reading: a pending read fails with errc::closed.
  detail::output_wait close() noexcept { return {stream(), detail::output_goal::close}; }

  /// Drops whatever is queued and resets the connection, so that the peer sees a failure.
  void abort() noexcept;

  /// These work whatever the peer does, until this side closes, aborts or times out.
  result<address> local_address() const;
  result<address> peer_address() const;
  result<> set_no_delay(bool on);

  /// See options::idle_timeout. It must be positive.
  void set_idle_timeout(duration timeout) noexcept;

  /// Whether its server is stopping. Then end the conversation at the next good moment.
  [[nodiscard]] bool draining() const noexcept;

  /// Whether the request that the last read brought should be refused at once, because the shard is
  /// overloaded and it has waited too long: see load_limits. Ask once for each request.
  [[nodiscard]] bool should_shed() const noexcept;

  /// Says that a new handler could take over from here: `co_await peer.offer_move().or_fail();`.
  ///
  /// Mostly it succeeds and does nothing. If this shard stays busy while another is not, it may
  /// give errc::moved. A handler that ends with that is started again on the other shard, where
  /// unread input and unsent output go on in order. Only a server's connections on kernel sockets
  /// move.
  result<> offer_move() noexcept {
    if (should_move()) return errc::moved;
    return {};
  }

  /// False once it has been moved from.
  explicit operator bool() const noexcept { return stream_ != nullptr; }

 private:
  friend detail::stream& stream_of(const connection& peer) noexcept { return peer.stream(); }
  [[nodiscard]] detail::stream& stream() const noexcept {
    detail::require(stream_ != nullptr, "a connection was used after it was moved from");
    return *stream_;
  }
  [[nodiscard]] bool should_move() noexcept;

  detail::stream* stream_;
};

/// Has no deadline of its own: use within(). If it is cancelled, the socket is closed.
task<connection> connect(address peer, options settings = {});
/// The same for "name:port", or for anything that address::parse() reads. It tries the name's IPv6
/// and IPv4 addresses in turn, and waits for none of them before it begins the next.
task<connection> connect(std::string host_and_port, options settings = {});

}  // namespace pinshard::tcp
