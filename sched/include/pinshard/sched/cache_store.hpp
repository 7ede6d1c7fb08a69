// The interface through which the caches of several processes share their values and their loads.
#pragma once

#include <pinshard/sched/cache_options.hpp>
#include <pinshard/sched/task.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace pinshard {

struct stored_value {
  std::string bytes;
  lifespan life;
};

/// The right to load one key.
struct store_lease {
  std::string key;
  std::string token;  ///< No two leases have the same.
  duration time{};    ///< It ends this long after it was acquired or last renewed.
};

/// Each comes at most once a minute, but for `recovered`, which comes once after each `failing`.
enum class store_news : std::uint8_t {
  failing,     ///< An outage has begun.
  recovered,   ///< It has ended.
  bad_record,  ///< The store holds something that cannot be understood.
  bad_value,   ///< A value could not be encoded, so it was not stored.
  lost_lease,  ///< A load's lease ended before the load did.
};

/// pinshard/net/cache_stores.hpp has two of these, and you may write your own.
///
/// Tasks on all shards call it at once. Keys and values may hold any bytes. Each call must be
/// atomic among all processes, and should end soon after it is cancelled, since that is how the
/// cache enforces its `store_timeout`. A cache makes up to 128 calls at once, besides clear().
class cache_store {
 public:
  cache_store() = default;
  cache_store(cache_store&&) = delete;
  cache_store& operator=(cache_store&&) = delete;
  virtual ~cache_store() = default;

  /// Gives the value with its present age, or nothing once that has reached the hard TTL. A record
  /// that cannot be understood is std::errc::bad_message, and the cache will write a new one.
  virtual task<std::optional<stored_value>> read(std::string key) = 0;

  /// False, without waiting, if the key has a lease that has not ended.
  virtual task<bool> acquire(store_lease lease) = 0;
  /// These three do nothing unless `lease` is still the key's. Two say whether it was.
  virtual task<bool> renew(store_lease lease) = 0;
  virtual task<> release(store_lease lease) = 0;
  virtual task<bool> write_and_release(store_lease lease, stored_value value) = 0;

  /// These three also end the leases on their keys, so that no load in flight can undo them.
  virtual task<> overwrite(std::string key, stored_value value) = 0;
  virtual task<> erase(std::string key) = 0;
  virtual task<> clear() = 0;

  /// The cache serves its callers whatever the store does, so this is the only place where trouble
  /// shows: log it. `cause` is empty for store_news::recovered.
  virtual void report(store_news news, const error& cause) = 0;
};

}  // namespace pinshard
