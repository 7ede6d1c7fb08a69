// What all the shards of a cache share.
#pragma once

#include "entry.hpp"
#include "store_guard.hpp"

#include <pinshard/sched/detail/mailbox.hpp>

#include <memory>
#include <vector>

namespace pinshard::detail {

class cache_shard;

/// Nothing here changes, and the alignment keeps it apart from the handles' count of references.
class alignas(cache_line) cache_core {
 public:
  cache_core(cache_options chosen, type_operations operations);
  cache_core(cache_core&&) = delete;
  cache_core& operator=(cache_core&&) = delete;
  ~cache_core();

  /// The calling shard's part.
  [[nodiscard]] cache_shard& local() const noexcept;
  /// The shard that loads this key.
  [[nodiscard]] unsigned home_of(const erased_key& key) const noexcept;

  /// The life of a value made now, with its jitter drawn.
  [[nodiscard]] lifespan draw_lifespan() const noexcept;
  /// An entry that arrives now.
  [[nodiscard]] cache_entry make_entry(const erased_key& key, erased_value value,
                                       lifespan life) const;

  const cache_options options;
  const type_operations types;
  const std::unique_ptr<store_guard> guard;  // null without a store

 private:
  std::vector<std::unique_ptr<cache_shard>> shards_;
};

}  // namespace pinshard::detail
