// A bounded queue of values between shards.
#pragma once

#include <pinshard/sched/detail/basic_channel.hpp>
#include <pinshard/sched/detail/shared_access.hpp>
#include <pinshard/sched/sendable.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {

/// A handle whose copies all lead to one channel, which behaves as a `channel` does. Tasks and jobs
/// on any shard may use it, and plain threads may use the members that are not awaited. A copy must
/// stay alive while it is awaited.
template <class T>
class shared_channel {
  using state = detail::basic_channel<T, detail::shared_access>;

 public:
  explicit shared_channel(std::size_t capacity) : state_(std::make_shared<state>(capacity)) {
    detail::check_sendable<T>();
  }

  /// A cancelled send has sent nothing, and a cancelled receive has taken nothing.
  typename state::sender send(T value) const { return {shared(), std::move(value)}; }

  auto receive() const noexcept { return typename state::receiver(shared()); }

  /// As a send() of each, at the cost of one for as many as fit. After a failure, only some at the
  /// front have been sent.
  task<> send_many(std::vector<T> values) const { return send_all(*this, std::move(values)); }

  /// As receive(), and also takes whatever else is there, up to `most` in all.
  task<std::vector<T>> receive_many(std::size_t most) const {
    detail::require(most != 0, "receive_many() must be allowed at least one value");
    return receive_some(*this, most);
  }

  result<> try_send(T&& value) const { return shared().try_send(value); }
  result<> try_send(const T& value) const { return try_send(T(value)); }

  result<T> try_receive() const { return shared().try_receive(); }

  void close() const noexcept { shared().close(); }

  [[nodiscard]] std::size_t size() const noexcept { return shared().size(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return shared().capacity(); }

 private:
  // A task starts later than it is made, so these take a handle of their own.

  static task<> send_all(shared_channel to, std::vector<T> values) {
    for (std::size_t next = 0; next != values.size();) {
      co_await to.send(std::move(values[next])).or_fail();
      next = to.shared().try_send_many(values, next + 1);
    }
  }

  static task<std::vector<T>> receive_some(shared_channel from, std::size_t most) {
    std::vector<T> values;
    values.push_back(co_await from.receive().or_fail());
    from.shared().try_receive_many(values, most);
    co_return values;
  }

  [[nodiscard]] state& shared() const noexcept {
    detail::require(state_ != nullptr, "a shared_channel was used after it was moved from");
    return *state_;
  }

  std::shared_ptr<state> state_;
};

template <class T>
inline constexpr bool enable_sendable<shared_channel<T>> = true;

}  // namespace pinshard
