// The entries that one shard holds, within its limits.
#pragma once

#include "entry.hpp"

#include <cstddef>
#include <list>

namespace pinshard::detail {

/// Evicts by SIEVE (Zhang et al., NSDI 2024): a hand goes from the oldest entry to the newest, and
/// spares those that were used since it last passed. So a hit only sets a flag, and a scan of cold
/// keys evicts cold keys. It has no timer: expired entries go when they are met, or as new ones
/// come.
class entry_table {
 public:
  entry_table(const cache_options& options, cache_stats& stats) noexcept
      : options_(&options), stats_(&stats) {}
  entry_table(entry_table&&) = delete;
  entry_table& operator=(entry_table&&) = delete;
  ~entry_table() = default;

  /// Null if there is none, or it has expired. Valid until the table is next used.
  [[nodiscard]] const cache_entry* find(const erased_key& key, time_point when);
  /// Replaces the key's entry, unless that arrived later.
  void keep(const erased_key& key, cache_entry entry);
  void erase(const erased_key& key);

  template <class Predicate>
  void erase_if(Predicate unwanted) {
    for (auto at = slots_.begin(); at != slots_.end();) {
      const auto here = at++;
      if (unwanted(here->key)) remove(here);
    }
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const slot& each : slots_) visit(each.key, each.entry);
  }

 private:
  struct slot {
    erased_key key;
    cache_entry entry;
    bool used = false;
  };
  using position = std::list<slot>::iterator;

  void remove(position at);
  void sweep(time_point when);
  void evict_one();

  const cache_options* options_;
  cache_stats* stats_;
  std::list<slot> slots_;  // the oldest is first
  key_map<position> index_;
  position hand_ = slots_.end();
};

}  // namespace pinshard::detail
