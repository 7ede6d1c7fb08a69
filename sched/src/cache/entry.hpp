// A value as the cache keeps it and passes it between shards.
#pragma once

#include <pinshard/sched/detail/cache_core.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>

namespace pinshard::detail {

/// Tells one call of get() from every other, so that a call can recognise its own loader's value.
enum class ticket : std::uint64_t { none };  // NOLINT(performance-enum-size): it holds a count

struct cache_entry {
  erased_value value;
  time_point arrived;  ///< When this process got it.
  lifespan on_arrival;
  std::size_t weight = 0;
  ticket loaded_for = ticket::none;
  /// False for a value that is only for the calls that waited for it.
  bool may_be_kept = true;

  [[nodiscard]] lifespan life_at(time_point when) const noexcept {
    lifespan life = on_arrival;
    if (when > arrived) life.age += when - arrived;
    return life;
  }
  [[nodiscard]] bool fresh_at(time_point when) const noexcept {
    return !life_at(when).soft_expired();
  }
  [[nodiscard]] bool gone_at(time_point when) const noexcept {
    return life_at(when).hard_expired();
  }
};

struct key_hash {
  std::size_t operator()(const erased_key& key) const noexcept { return key.hash; }
};

template <class T>
using key_map = std::unordered_map<erased_key, T, key_hash>;

}  // namespace pinshard::detail
