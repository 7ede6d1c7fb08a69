// Stands between a cache and its store, so that a store in trouble costs little and is reported.
#pragma once

#include <pinshard/sched/cache_store.hpp>
#include <pinshard/sched/scope.hpp>

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace pinshard::detail {

/// For the tasks of all shards. Only misses come here, so its lock is on no hit's path.
class store_guard {
 public:
  /// A store that is full or read-only still reads, so only a value that was written shows that a
  /// failure to write is over.
  enum class access : std::uint8_t { reading, leasing, writing };

  explicit store_guard(const cache_options& options);

  [[nodiscard]] cache_store& store() const noexcept { return *options_->store; }

  /// False during a back-off. After one, it lets a single load find out whether the store is back.
  [[nodiscard]] bool worth_trying();

  /// Awaits a call of the store and notes how it went. Cancellation is kept out, since a lease that
  /// was acquired unbeknown to its holder would hold up everyone.
  template <class T>
  task<T> call(access kind, task<T> work, duration timeout) {
    result<T> outcome = co_await shielded(within(timeout, std::move(work)));
    note(kind, outcome.error());
    co_return co_await std::move(outcome).or_fail();
  }
  template <class T>
  task<T> call(access kind, task<T> work) {
    return call(kind, std::move(work), options_->store_timeout);
  }

  void note_bad_record(const error& cause);

  [[nodiscard]] std::string new_token();
  [[nodiscard]] std::uint64_t failures() const;

 private:
  void note(access kind, const error& failure);
  void note_failure(access kind, const error& failure);
  void note_success(access kind);

  const cache_options* options_;
  std::string token_prefix_;

  mutable std::mutex lock_;  // for all below
  std::uint64_t tokens_ = 0;
  std::uint64_t failures_ = 0;
  std::optional<access> outage_;  // what failed first
  std::optional<time_point> next_try_;
  std::optional<time_point> bad_record_reported_;
};

}  // namespace pinshard::detail
