// One result that any thread supplies, for a task or a job that awaits it.
#pragma once

#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shared_channel.hpp>

#include <atomic>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {

namespace detail {

/// Has room for the one result, and is closed when that has been sent or can no longer be.
template <class T>
using promised = shared_channel<result<T>>;

}  // namespace detail

/// The supplying end, for any thread. It can be copied, as callbacks often must be. If the last
/// copy is destroyed with nothing set, the future fails with errc::closed, so it never waits in
/// vain.
template <class T = void>
class promise {
 public:
  /// For the library.
  explicit promise(detail::promised<T> slot)
      : end_(std::make_shared<sending_end>(std::move(slot))) {
    detail::check_sendable<T>();
  }

  /// Takes a value or an error; `set()` is success for a promise<>. Only the first call counts, and
  /// the others give false. It never waits, and is safe after the future or the runtime has gone.
  bool set(result<T> outcome) const {
    detail::require(end_ != nullptr, "a promise was used after it was moved from");
    // A copy, because the waiter that this wakes may destroy the promise.
    const std::shared_ptr<sending_end> end = end_;
    if (end->used.exchange(true)) return false;
    end->slot.try_send(std::move(outcome)).value();
    end->slot.close();
    return true;
  }
  bool set() const
    requires std::is_void_v<T>
  {
    return set({});
  }

 private:
  struct sending_end {
    explicit sending_end(detail::promised<T> channel) noexcept : slot(std::move(channel)) {}
    ~sending_end() { slot.close(); }

    detail::promised<T> slot;
    std::atomic<bool> used = false;
  };

  std::shared_ptr<sending_end> end_;
};

namespace detail {

/// What the promise was set to, or why that is not to be had.
template <class T>
task<T> unpack(result<result<T>> received) {
  if (received.error() == errc::closed) {
    co_await fail({errc::closed, "the promise was dropped unset, or its result is already taken"});
  }
  result<T> outcome = co_await std::move(received).or_fail();
  co_return co_await std::move(outcome).or_fail();
}

}  // namespace detail

/// The awaiting end, for one task or job at a time, on any shard.
template <class T = void>
class future {
 public:
  /// For the library.
  explicit future(detail::promised<T> slot) noexcept : slot_(std::move(slot)) {}
  future(future&&) noexcept = default;
  future& operator=(future&&) noexcept = default;
  ~future() = default;

  /// Gives the result, once. Cancellation ends the wait at once, and a later get() still has it.
  task<T> get() const { return receive(slot_); }

 private:
  static task<T> receive(detail::promised<T> slot) {
    co_return co_await detail::unpack(co_await slot.receive()).or_fail();
  }

  detail::promised<T> slot_;
};

template <class T>
inline constexpr bool enable_sendable<promise<T>> = true;
template <class T>
inline constexpr bool enable_sendable<future<T>> = true;

/// `auto [done, outcome] = make_promise<T>();`, on any thread.
template <class T = void>
std::pair<promise<T>, future<T>> make_promise() {
  const detail::promised<T> slot(1);
  return {promise<T>(slot), future<T>(slot)};
}

/// Awaits a callback API. `start(promise<T>)` begins the operation, and its callback sets the
/// promise from any thread, or even before `start` returns.
///
/// The wait ends only when the promise is set or dropped, so whatever the operation refers to stays
/// alive. Cancellation calls `abort()`, on the shard that called `start`, to ask the API to hurry.
/// If that throws, the program ends. In a scope that is already cancelled, nothing is started.
template <class T = void, std::invocable<promise<T>> Start, std::invocable Abort = void(*)()>
task<T> await_callback(Start start, Abort abort = [] {}) {
  static_assert(!detail::awaitable<std::invoke_result_t<Start&, promise<T>>> &&
                    !detail::awaitable<std::invoke_result_t<Abort&>>,
                "await_callback takes plain functions, and would never run a task or a job: await "
                "that yourself, with make_promise() if it needs a promise");
  co_await check_cancelled().or_fail();
  const detail::promised<T> slot(1);
  start(promise<T>(slot));
  result<result<T>> received = co_await slot.receive();
  if (received.error() == errc::cancelled) {
    [&]() noexcept { abort(); }();
    received = co_await shielded(slot.receive());
  }
  co_return co_await detail::unpack(std::move(received)).or_fail();
}

}  // namespace pinshard
