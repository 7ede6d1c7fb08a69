// A cache's store in memory, as far away as one across a network.
#pragma once

#include "choices.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/cache_store.hpp>

#include <map>

namespace pinshard::scenarios {

/// Values never age in it, so the caches' TTL must be longer than the run.
class memory_store final : public cache_store {
 public:
  task<std::optional<stored_value>> read(std::string key) override {
    return from_afar([this, key]() -> std::optional<stored_value> {
      const auto found = values_.find(key);
      return found != values_.end() ? std::optional(found->second) : std::nullopt;
    });
  }

  task<bool> acquire(store_lease lease) override {
    return from_afar([this, lease] {
      holder& last = leases_[lease.key];
      if (now() < last.until) return false;
      last = {lease.token, now() + lease.time};
      return true;
    });
  }

  task<bool> renew(store_lease lease) override {
    return from_afar([this, lease] {
      if (!holds(lease)) return false;
      leases_[lease.key].until = now() + lease.time;
      return true;
    });
  }

  task<> release(store_lease lease) override {
    return done(from_afar([this, lease] { return holds(lease) && end_lease(lease.key); }));
  }

  task<bool> write_and_release(store_lease lease, stored_value value) override {
    return from_afar([this, lease, value] { return holds(lease) && write(lease.key, value); });
  }

  task<> overwrite(std::string key, stored_value value) override {
    return done(from_afar([this, key, value] { return write(key, value); }));
  }

  task<> erase(std::string key) override {
    return done(from_afar([this, key] {
      values_.erase(key);
      return end_lease(key);
    }));
  }

  task<> clear() override {
    return done(from_afar([this] {
      values_.clear();
      leases_.clear();
      return true;
    }));
  }

  void report(store_news /*news*/, const error& cause) override {
    expect(false, "a cache complained of a store that works: {}", cause);
  }

 private:
  struct holder {
    std::string token;
    time_point until;
  };

  template <class Change>
  static task<std::invoke_result_t<Change>> from_afar(Change change) {
    co_await sleep_for(any_time(4ms)).or_fail();
    auto outcome = change();
    co_await sleep_for(any_time(4ms)).or_fail();
    co_return outcome;
  }

  static task<> done(task<bool> call) { co_await std::move(call).or_fail(); }

  bool holds(const store_lease& lease) {
    const holder& last = leases_[lease.key];
    return last.token == lease.token && now() < last.until;
  }

  bool write(const std::string& key, const stored_value& value) {
    values_[key] = value;
    return end_lease(key);
  }

  bool end_lease(const std::string& key) {
    leases_.erase(key);
    return true;
  }

  std::map<std::string, stored_value> values_;
  std::map<std::string, holder> leases_;
};

}  // namespace pinshard::scenarios
