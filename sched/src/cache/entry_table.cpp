// Finding, keeping and evicting entries.
#include "entry_table.hpp"

#include <pinshard/sched/detail/mailbox.hpp>
#include <pinshard/sched/time.hpp>

#include <utility>

namespace pinshard::detail {
namespace {

/// The same value under a count of references that only this shard's hits will write.
erased_value with_own_count(erased_value shared) {
  struct alignas(cache_line) holder {
    erased_value held;
  };
  const void* value = shared.get();
  return {std::make_shared<holder>(holder{std::move(shared)}), value};
}

}  // namespace

const cache_entry* entry_table::find(const erased_key& key, time_point when) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  const position at = found->second;
  if (at->entry.gone_at(when)) {
    ++stats_->expirations;
    remove(at);
    return nullptr;
  }
  at->used = true;
  return &at->entry;
}

void entry_table::keep(const erased_key& key, cache_entry entry) {
  if (!entry.may_be_kept) return;
  bool used = false;
  if (const auto found = index_.find(key); found != index_.end()) {
    if (found->second->entry.arrived > entry.arrived) return;
    used = found->second->used;
    remove(found->second);
  }
  if (entry.weight > options_->max_weight) return;

  sweep(now());
  while (slots_.size() >= options_->max_entries ||
         stats_->weight > options_->max_weight - entry.weight) {
    evict_one();
  }
  entry.value = with_own_count(std::move(entry.value));
  const auto at = slots_.insert(slots_.end(), {key, std::move(entry), used});
  index_.emplace(key, at);
  ++stats_->entries;
  stats_->weight += at->entry.weight;
}

void entry_table::erase(const erased_key& key) {
  if (const auto found = index_.find(key); found != index_.end()) remove(found->second);
}

void entry_table::remove(position at) {
  if (hand_ == at) ++hand_;
  --stats_->entries;
  stats_->weight -= at->entry.weight;
  index_.erase(at->key);
  slots_.erase(at);
}

/// Two for each one that comes, so that a backlog shrinks and no call pays for all of it.
void entry_table::sweep(time_point when) {
  for (int left = 2; left != 0 && !slots_.empty() && slots_.front().entry.gone_at(when); --left) {
    ++stats_->expirations;
    remove(slots_.begin());
  }
}

void entry_table::evict_one() {
  for (;; ++hand_) {
    if (hand_ == slots_.end()) hand_ = slots_.begin();
    if (!std::exchange(hand_->used, false)) break;
  }
  ++stats_->evictions;
  remove(hand_);
}

}  // namespace pinshard::detail
