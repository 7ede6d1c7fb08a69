// A bounded queue of values between the tasks of one shard.
#pragma once

#include <pinshard/sched/detail/basic_channel.hpp>
#include <pinshard/sched/detail/home_shard.hpp>

#include <cstddef>
#include <utility>

namespace pinshard {
namespace detail {

/// Takes no lock, and only checks that every user is on one shard.
class local_access {
 public:
  using waiter = wait;
  struct entry {};

  entry enter() noexcept {
    home_.claim("a channel was used off its shard: between shards, use a shared_channel");
    return {};
  }
  static void await_exit() noexcept {}
  static void enlist(waiter& /*joining*/) noexcept {}

 private:
  home_shard home_;
};

}  // namespace detail

/// Any number of tasks may send and receive. Values, waiting senders and waiting receivers each
/// keep their order. It is only for the first shard that uses it, and must outlive its waiters.
/// Moving a T must not throw, and a T is not a bare error: send a result<>.
template <class T>
class channel : detail::shard_local {
  using state = detail::basic_channel<T, detail::local_access>;

 public:
  /// With a capacity of 0, each send waits for its receiver. Memory is taken only as values queue.
  explicit channel(std::size_t capacity) noexcept : state_(capacity) {}

  /// Waits while the channel is full. A send that fails, with errc::closed or by cancellation, has
  /// sent nothing and destroys the value. One whose value was already taken succeeds.
  typename state::sender send(T value) { return {state_, std::move(value)}; }

  /// Waits while the channel is empty. Once it is also closed, this is errc::closed. Cancellation
  /// ends the wait and takes nothing, but a value that was already handed over wins.
  auto receive() noexcept { return typename state::receiver(state_); }

  /// Fails with errc::would_block where send() would wait. A failure leaves `value` as it is.
  result<> try_send(T&& value) { return state_.try_send(value); }
  result<> try_send(const T& value) { return try_send(T(value)); }

  /// Fails with errc::would_block where receive() would wait.
  result<T> try_receive() { return state_.try_receive(); }

  /// Fails every send that waits or comes later. What is queued can still be received.
  void close() noexcept { state_.close(); }

  /// How many values are queued, without those of waiting senders.
  [[nodiscard]] std::size_t size() const noexcept { return state_.size(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return state_.capacity(); }

 private:
  state state_;
};

}  // namespace pinshard
