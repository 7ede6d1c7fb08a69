// Stands between a cache and its store, so that a store in trouble costs little and is reported.
#pragma once

#include "store_health.hpp"

#include <pinshard/sched/cache_store.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shared_channel.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace pinshard::detail {

/// Lets only so many calls into the store at once. The rest wait here, where their timeout has not
/// begun, so a store that is busy is not taken for one that fails. For the tasks of all shards.
class store_guard {
 public:
  explicit store_guard(const cache_options& options);

  [[nodiscard]] cache_store& store() const noexcept { return *options_->store; }
  [[nodiscard]] store_health& health() noexcept { return health_; }
  [[nodiscard]] std::string new_token();

  /// For a load that has no lease yet. Cancellation ends its wait for a turn.
  template <class T>
  task<T> ask(store_access kind, task<T> work) {
    return in_turn(asking_, kind, std::move(work));
  }
  /// For a lease's holder, and for changes. They have turns of their own, so that no amount of
  /// polling holds them up. Cancellation is kept out.
  template <class T>
  task<T> call(store_access kind, task<T> work) {
    co_return co_await shielded(in_turn(calling_, kind, std::move(work))).or_fail();
  }
  /// Takes no turn, and notes how the call went. Cancellation is kept out, since a lease that was
  /// acquired unbeknown to its holder would hold up everyone.
  template <class T>
  task<T> call_now(store_access kind, task<T> work, duration timeout) {
    const store_health::moment began = health_.present();
    result<T> outcome = co_await shielded(within(timeout, std::move(work)));
    health_.note_call(kind, began, outcome.error());
    co_return co_await std::move(outcome).or_fail();
  }

 private:
  /// A semaphore for all shards: it holds one item for each call that is in the store.
  using turns = shared_channel<bool>;
  static constexpr std::size_t turns_of_each_kind = 64;

  template <class T>
  task<T> in_turn(const turns& queue, store_access kind, task<T> work) {
    co_await take_turn(queue).or_fail();
    result<T> outcome = co_await call_now(kind, std::move(work), options_->store_timeout);
    (void)queue.try_receive();
    co_return co_await std::move(outcome).or_fail();
  }
  task<> take_turn(const turns& queue);

  const cache_options* options_;
  store_health health_;
  turns asking_{turns_of_each_kind};
  turns calling_{turns_of_each_kind};
  std::string token_prefix_;
  std::atomic<std::uint64_t> tokens_ = 0;
};

}  // namespace pinshard::detail
