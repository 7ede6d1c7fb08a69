// One shard's part of a cache.
//
// Each key has a *home* shard, chosen by its hash, and only there is it loaded. Any other shard
// that uses the key keeps a *copy* of the entry, so that its hits stay local.
//
// There are flights at two levels. The calls that miss on one shard share an *errand*, which takes
// the first one's loader to the home. There it gets the second look at the entries, and the errands
// of all shards share a *load*. A stale value is passed back at once, and the errand stays until
// the refresh has ended, so further stale hits on its shard send nothing.
//
// A change is made in the store, then at the home, and then in the copies. Each step detaches the
// flights that could have read the step before, so none of them can bring an old value back. The
// home takes a key's changes through these steps one at a time.
#pragma once

#include "cache_core.hpp"
#include "change_queue.hpp"
#include "entry_table.hpp"
#include "flight.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace pinshard::detail {

/// Only for its shard.
class alignas(cache_line) cache_shard {
 public:
  explicit cache_shard(const cache_core& core) noexcept : core_(&core) {}

  std::optional<erased_answer> try_get(const erased_key& key);
  task<erased_answer> get(erased_key key, erased_loader loader);
  task<std::optional<erased_answer>> peek(erased_key key);

  [[nodiscard]] change_queue& changes() noexcept { return changes_; }
  /// At the key's home. With no value, it only removes.
  void replace_original(const erased_key& key, erased_value value, lifespan life);
  void drop_copy(const erased_key& key);
  void drop_originals();
  void drop_copies();

  task<> close();
  [[nodiscard]] bool closed() const noexcept { return closed_; }

  [[nodiscard]] const entry_table& entries() const noexcept { return entries_; }
  [[nodiscard]] std::vector<erased_key> loading() const { return loads_.keys(); }
  [[nodiscard]] const cache_stats& stats() const noexcept { return stats_; }

 private:
  /// What an errand takes to the key's home.
  struct request {
    erased_key key;
    erased_loader loader;
    ticket caller = ticket::none;
    unsigned from = 0;
    flight* errand = nullptr;  // only for the shard `from`
  };

  [[nodiscard]] bool is_home_of(const erased_key& key) const noexcept;
  ticket new_ticket() noexcept;
  erased_answer answer_with(const cache_entry& entry, ticket caller, time_point asked_at);

  std::shared_ptr<flight> start_errand(const erased_key& key, erased_loader loader, ticket caller);
  task<cache_entry> run_errand(request asked);
  void take_stale(flight& errand, const cache_entry& stale, bool started_the_load);
  void keep_copy(const flight& errand, const cache_entry& entry);

  task<cache_entry> serve(request asked);
  std::shared_ptr<flight> start_load(request& asked);
  std::optional<cache_entry> look(const erased_key& key);

  const cache_core* core_;
  cache_stats stats_;
  entry_table entries_{core_->options, stats_};
  flight_table errands_;
  flight_table loads_;
  change_queue changes_;
  std::uint64_t tickets_ = 0;
  std::uint64_t copy_drops_ = 0;  // tells a peek whether a change has overtaken it
  bool closed_ = false;
};

}  // namespace pinshard::detail
