// A bounded queue of values between shards.
#pragma once

#include <pinshard/sched/detail/basic_channel.hpp>
#include <pinshard/sched/detail/shared_access.hpp>
#include <pinshard/sched/sendable.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace pinshard {

/// A handle whose copies all lead to one channel. Tasks and jobs on any shard may use it, and plain
/// threads may use the members that are not awaited. A copy must stay alive while it is awaited.
///
/// Values, waiting senders and waiting receivers each keep their order. Moving a T must not throw.
template <class T>
class shared_channel {
  using state = detail::basic_channel<T, detail::shared_access>;

 public:
  /// With a capacity of 0, each send waits for its receiver. Memory is taken only as values queue.
  explicit shared_channel(std::size_t capacity) : state_(std::make_shared<state>(capacity)) {
    detail::check_sendable<T>();
  }

  /// Waits while the channel is full. A send that fails, with errc::closed or by cancellation, has
  /// sent nothing and destroys the value. One whose value was already taken succeeds.
  typename state::sender send(T value) const { return {shared(), std::move(value)}; }

  /// Waits while the channel is empty. Once it is also closed, this is errc::closed. Cancellation
  /// ends the wait and takes nothing, but a value that was already handed over wins.
  auto receive() const noexcept { return typename state::receiver(shared()); }

  /// As a send() of each, at the cost of one for as many as fit. After a failure, only some at the
  /// front have been sent.
  task<> send_many(std::vector<T> values) const {
    for (std::span<T> rest = values; !rest.empty();) {
      co_await send(std::move(rest.front())).or_fail();
      rest = rest.subspan(1 + shared().try_send_many(rest.subspan(1)));
    }
  }

  /// As receive(), and also takes whatever else is there, up to `most` in all.
  task<std::vector<T>> receive_many(std::size_t most) const {
    detail::require(most != 0, "receive_many() must be allowed at least one value");
    std::vector<T> values;
    values.push_back(co_await receive().or_fail());
    shared().try_receive_many(values, most);
    co_return values;
  }

  /// Fails with errc::limit_exceeded where send() would wait. A failure leaves `value` as it is.
  result<> try_send(T&& value) const { return shared().try_send(value); }
  result<> try_send(const T& value) const { return try_send(T(value)); }

  /// Fails with std::errc::operation_would_block where receive() would wait.
  result<T> try_receive() const { return shared().try_receive(); }

  /// Fails every send that waits or comes later. What is queued can still be received.
  void close() const noexcept { shared().close(); }

  /// How many values are queued, without those of waiting senders.
  [[nodiscard]] std::size_t size() const noexcept { return shared().size(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return shared().capacity(); }

 private:
  [[nodiscard]] state& shared() const noexcept {
    detail::require(state_ != nullptr, "a shared_channel was used after it was moved from");
    return *state_;
  }

  std::shared_ptr<state> state_;
};

template <class T>
inline constexpr bool enable_sendable<shared_channel<T>> = true;

}  // namespace pinshard
