// Does for the epoll driver what the kernel does for a ring: the I/O, and a queue of its results.
#pragma once

#include "order.hpp"
#include "transfer_calls.hpp"

#include "../kernel_driver.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>
#include <vector>

namespace pinshard::detail::epoll {

/// The lists of a turn's operations begin with this much room, so that a warm shard does not
/// allocate when a few more requests than before happen to overlap.
inline constexpr std::size_t usual_batch = 512;

enum class progress : std::uint8_t {
  finished,  ///< Its last completion is queued, and the order must be dropped.
  blocked,   ///< Worth another attempt once its descriptor is ready.
  paused,    ///< It has had its share for now, and should go on at the next wait.
};

class performer {
 public:
  explicit performer(shard_counters& tally) : tally_(&tally) { completions_.reserve(usual_batch); }

  /// Never blocks, whatever mode the descriptor is in, and calls no operation.
  progress attempt(order& asked) noexcept;
  /// Ends an operation with `value` as its last result.
  progress finish(operation& owner, int value) noexcept;
  /// Ends it with no more results.
  progress finish(operation& owner) noexcept;

  [[nodiscard]] bool has_completions() const noexcept { return !completions_.empty(); }
  /// Tells the operations, in order, and gives the number that settled.
  std::size_t deliver() noexcept;

 private:
  // One attempt's share, so that a descriptor that is always ready leaves time for the others.
  static constexpr unsigned max_accepts = 128;
  static constexpr unsigned max_receives = 4;

  struct completion {
    operation* owner;
    buffer data{};
    int value = 0;
    bool has_value = false;
    bool last = false;
  };

  progress accept(const order& asked) noexcept;
  progress connect(order& asked) noexcept;
  progress finish_connecting(const order& asked) noexcept;
  progress receive(order& asked) noexcept;
  progress send(const order& asked) noexcept;
  ssize_t send_pieces(int socket, const buffer_queue& data) noexcept;
  progress poll(const order& asked) noexcept;
  progress blocked_or_failed(const order& asked, int number) noexcept;

  shard_counters* tally_;
  std::vector<completion> completions_;
  buffer landing_;  // every receive goes through it, so no connection holds a buffer
  std::array<iovec, IOV_MAX> pieces_{};
};

// These are in the loop of their caller, for the reason that transfer_calls.hpp gives.

[[gnu::always_inline]] inline progress performer::attempt(order& asked) noexcept {
  switch (asked.what) {
    case action::accept_one:
    case action::accept_many:
      return accept(asked);
    case action::connect:
      return connect(asked);
    case action::finish_connecting:
      return finish_connecting(asked);
    case action::receive:
      return receive(asked);
    case action::send:
      return send(asked);
    case action::poll_readable:
    case action::poll_writable:
      return poll(asked);
  }
  std::unreachable();
}

inline progress performer::finish(operation& owner, int value) noexcept {
  completions_.push_back({.owner = &owner, .value = value, .has_value = true, .last = true});
  return progress::finished;
}

/// It need not go on until EAGAIN: whatever it leaves, the next wait reports again.
[[gnu::always_inline]] inline progress performer::receive(order& asked) noexcept {
  if (landing_.empty()) landing_ = buffer::uninitialized(receive_buffer_size);
  for (unsigned count = 0; count != max_receives; ++count) {
    const std::size_t room = std::min(asked.size, receive_buffer_size);
    const ssize_t outcome = receive_now(asked.target, landing_.bytes().first(room));
    if (outcome < 0) return blocked_or_failed(asked, static_cast<int>(-outcome));
    if (outcome == 0) return finish(*asked.owner, 0);

    const auto size = static_cast<std::size_t>(outcome);
    tally_->add(shard_counter::receives);
    tally_->add(shard_counter::bytes_received, size);
    asked.size -= size;
    completions_.push_back(
        {.owner = asked.owner, .data = take_received(landing_, size), .last = asked.size == 0});
    if (asked.size == 0) return progress::finished;
    if (size < room) break;
  }
  return progress::blocked;
}

[[gnu::always_inline]] inline progress performer::send(const order& asked) noexcept {
  const auto& data = *static_cast<const buffer_queue*>(asked.data);
  const std::span<const std::byte> first = data.front();
  const ssize_t sent =
      first.size() == data.size() ? send_now(asked.target, first) : send_pieces(asked.target, data);
  if (sent < 0) return blocked_or_failed(asked, static_cast<int>(-sent));
  tally_->add(shard_counter::bytes_sent, static_cast<std::uint64_t>(sent));
  return finish(*asked.owner, static_cast<int>(sent));
}

}  // namespace pinshard::detail::epoll
