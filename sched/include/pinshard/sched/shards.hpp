// Where a task is, and how it reaches the other shards.
#pragma once

#include <pinshard/reactor/counters.hpp>
#include <pinshard/sched/detail/remote_call.hpp>
#include <pinshard/sched/group.hpp>

#include <cstdint>
#include <utility>

namespace pinshard {

/// The number of the calling shard, from 0. Like all in this file, only on a shard.
[[nodiscard]] unsigned this_shard() noexcept;
[[nodiscard]] unsigned shard_count() noexcept;

/// The counters of any shard of this runtime.
[[nodiscard]] const counters& counters_of(unsigned shard) noexcept;

/// The next number from this shard's generator. Fast and well spread, and not for secrets.
[[nodiscard]] std::uint64_t random_bits() noexcept;

namespace detail {

class shard_call_base : public wait, private remote_call {
 public:
  explicit shard_call_base(unsigned callee) noexcept : callee_(callee) {}
  shard_call_base(shard_call_base&& unsent) noexcept : callee_(unsent.callee_) {}
  shard_call_base& operator=(shard_call_base&&) = delete;

 protected:
  ~shard_call_base() = default;

 private:
  struct reply final : continuation {
    explicit reply(shard_call_base& whole) noexcept : call(&whole) {}
    void run() noexcept override { call->take_reply(); }
    shard_call_base* call;
  };

  progress start() final;
  void interrupt() noexcept final;
  void answer(message answered) noexcept final;
  void take_reply() noexcept;

  unsigned callee_;
  unsigned home_ = 0;
  unsigned replies_due_ = 0;
  reply request_reply_{*this};
  reply cancellation_reply_{*this};
};

template <class Call>
class [[nodiscard("call_on() does nothing until it is awaited")]] shard_call final
    : public awaiter<shard_call<Call>, typename Call::value_type, shard_call_base> {
 public:
  shard_call(unsigned callee, Call call) : shard_call::awaiter(callee), call_(std::move(call)) {}

 private:
  unstarted_task make_task() override { return call_.make_task(this->slot()); }

  Call call_;
};

}  // namespace detail

/// Calls `function(args...)` on another shard, or on this one, and gives its result here. It may
/// return a value, a result or a task. The function, its arguments and its value move between
/// threads, so none may hold a connection or anything else that belongs to one shard.
///
/// Calls from one shard to another start in the order in which they were made. Cancellation is
/// passed on, and the call ends only when the function has.
template <class Function, class... Args>
auto call_on(unsigned shard, Function function, Args... args) {
  using call = detail::packaged_call<Function, Args...>;
  return detail::shard_call<call>(shard, call(std::move(function), std::move(args)...));
}

/// Calls a copy of `function` on every shard at once. The first failure cancels the others.
template <class Function>
task<> on_every_shard(Function function) {
  return with_group([function = std::move(function)](group& calls) {
    for (unsigned shard = 0; shard < shard_count(); ++shard) {
      calls.spawn([shard, &function] { return call_on(shard, function); });
    }
  });
}

}  // namespace pinshard
