// One UDP socket, and how to make one.
#pragma once

#include <pinshard/net/detail/datagram_waits.hpp>
#include <pinshard/net/udp/datagram.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace pinshard::udp {

struct options {
  /// The socket's own buffers: 1 byte to 1 GiB. The kernel drops what arrives at a full one, and
  /// allows no more than net.core.rmem_max and wmem_max. By default it sizes them.
  std::optional<std::size_t> kernel_receive_buffer{};
  std::optional<std::size_t> kernel_send_buffer{};
  /// A send waits while this many bytes wait to be sent: 1 to 1 GiB. By default --output-limit.
  std::optional<std::size_t> output_limit{};

  /// For servers: a shard receives nothing while this many of its handlers run.
  std::size_t max_handlers = 1024;
  /// For servers: how long handlers get to finish once the server is cancelled. By default
  /// --drain-timeout (30 seconds).
  std::optional<duration> drain_timeout{};
};

/// Belongs to the shard that made it, and must be destroyed there. Any number of tasks may receive
/// and send. Destroying it closes it, after sending as much of its queue as the kernel has room
/// for.
class socket : detail::shard_local {
 public:
  /// For the library.
  explicit socket(std::shared_ptr<detail::udp_endpoint> owned) noexcept
      : endpoint_(std::move(owned)) {}
  socket(socket&& other) noexcept = default;
  socket& operator=(socket&& other) noexcept {
    socket taken(std::move(other));
    std::swap(endpoint_, taken.endpoint_);
    return *this;
  }
  ~socket();

  /// The next datagram. A cancelled receive takes nothing. On a socket from connect() it also
  /// fails, once, when the network reports that the peer cannot be reached.
  detail::receive_wait receive() noexcept { return detail::receive_wait(endpoint()); }

  /// Succeeds once the datagram is queued, and waits while the queue is full. A turn's sends leave
  /// together. One that the kernel refuses is dropped, and holds up no other. More than
  /// datagram::max_size bytes is errc::limit_exceeded. A cancelled send has queued nothing.
  detail::send_wait send(datagram outgoing) noexcept { return {endpoint(), std::move(outgoing)}; }
  /// These leave out `peer` on a socket from connect(). Text is copied at once.
  detail::send_wait send(buffer data, address peer = {}) noexcept {
    return send(datagram{.data = std::move(data), .peer = std::move(peer)});
  }
  detail::send_wait send(std::string_view text, address peer = {}) {
    return send(buffer(text), std::move(peer));
  }

  /// Waits until the queue is empty. It fails with the reason for the first datagram that was
  /// dropped since the last flush. Cancelling it only ends the waiting.
  task<> flush();
  /// As flush(), and then frees the port. Every pending or later receive or send fails with
  /// errc::closed. If it is cancelled, it closes as the destructor does.
  task<> close();

  /// With the port that was picked, if 0 was asked for.
  [[nodiscard]] address local_address() const;

 private:
  friend detail::udp_endpoint& endpoint_of(const socket& owner) noexcept {
    return owner.endpoint();
  }
  [[nodiscard]] detail::udp_endpoint& endpoint() const noexcept {
    detail::require(endpoint_ != nullptr, "a UDP socket was used after it was moved from");
    return *endpoint_;
  }

  std::shared_ptr<detail::udp_endpoint> endpoint_;
};

/// A socket that exchanges datagrams with anyone. Only on a shard.
result<socket> bind(const address& local, const options& settings = {});
/// A socket on a free port that exchanges datagrams with `peer` alone. It sends nothing to connect.
result<socket> connect(const address& peer, const options& settings = {});

}  // namespace pinshard::udp
