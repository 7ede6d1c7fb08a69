// A store around a real one, which lets a test see and disturb what a cache does with it.
#pragma once

#include <pinshard/sched/cache_store.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace pinshard::test {

class watched_store final : public cache_store {
 public:
  explicit watched_store(std::shared_ptr<cache_store> real) : real_(std::move(real)) {}

  std::atomic<int> reads = 0;
  std::atomic<int> refusals = 0;  ///< Of a lease.
  std::atomic<int> renewals = 0;
  std::atomic<int> overwrites = 0;
  /// Set these before the cache is used.
  std::function<task<>(std::string key)> before_reading;
  std::function<task<>()> after_overwriting;
  std::function<task<>()> before_acquiring;
  std::function<void(store_lease&)> alter_lease = [](store_lease&) {};

  /// Such as "failing: timed out".
  [[nodiscard]] std::vector<std::string> reports() const {
    const std::lock_guard held(lock_);
    return reports_;
  }

  task<std::optional<stored_value>> read(std::string key) override {
    ++reads;
    if (before_reading) co_await before_reading(key).or_fail();
    co_return co_await real_->read(key);
  }
  task<bool> acquire(store_lease lease) override {
    if (before_acquiring) co_await before_acquiring().or_fail();
    alter_lease(lease);
    const bool acquired = co_await real_->acquire(lease).or_fail();
    if (!acquired) ++refusals;
    co_return acquired;
  }
  task<bool> renew(store_lease lease) override {
    ++renewals;
    alter_lease(lease);
    return real_->renew(lease);
  }
  task<> release(store_lease lease) override { return real_->release(lease); }
  task<bool> write_and_release(store_lease lease, stored_value value) override {
    return real_->write_and_release(lease, value);
  }
  task<> overwrite(std::string key, stored_value value) override {
    co_await real_->overwrite(key, value).or_fail();
    ++overwrites;
    if (after_overwriting) co_await after_overwriting().or_fail();
  }
  task<> erase(std::string key) override { return real_->erase(key); }
  task<> clear() override { return real_->clear(); }

  void report(store_news news, const error& cause) override {
    const std::lock_guard held(lock_);
    reports_.push_back(cause ? heading_of(news) + ": " + cause.message() : heading_of(news));
  }

 private:
  static std::string heading_of(store_news news) {
    switch (news) {
      case store_news::failing:
        return "failing";
      case store_news::recovered:
        return "recovered";
      case store_news::bad_record:
        return "bad record";
      case store_news::bad_value:
        return "bad value";
      case store_news::lost_lease:
        return "lost lease";
    }
    return "unknown";
  }

  std::shared_ptr<cache_store> real_;
  mutable std::mutex lock_;
  std::vector<std::string> reports_;
};

}  // namespace pinshard::test
