// Grows the table, a bucket at a time.
#include "connection_table.hpp"

namespace pinshard::detail::native {

// A step for all flows before the next, since each step needs what the last has loaded.
void connection_table::prefetch_all(std::span<const flow> coming) const noexcept {
  std::array<control_block* const*, max_prefetched> room;
  const auto heads = std::span(room).first(std::min(coming.size(), room.size()));
  for (std::size_t i = 0; i != heads.size(); ++i) {
    heads[i] = &buckets_[index_of(coming[i])];
    __builtin_prefetch(static_cast<const void*>(heads[i]));
  }
  for (control_block* const* head : heads) prefetch(*head, sizeof(control_block));
  for (control_block* const* head : heads) {
    if (*head != nullptr) (*head)->prefetch_belongings();
  }
}

void connection_table::insert(control_block& added) {
  // Each step along a chain is a cache miss, which costs more than a spare bucket does.
  while (2 * size_ >= buckets_.size()) split_one();
  link(added);
  ++size_;
}

void connection_table::link(control_block& added) noexcept {
  added.next_in_bucket = std::exchange(buckets_[index_of(added.path())], &added);
}

void connection_table::split_one() {
  const std::size_t added = buckets_.size();
  buckets_.push_back(nullptr);
  if (added > mask_) mask_ = (2 * mask_) + 1;
  control_block* chain = std::exchange(buckets_[added & (mask_ >> 1U)], nullptr);
  while (chain != nullptr) link(*std::exchange(chain, chain->next_in_bucket));
}

void connection_table::erase(control_block& removed) noexcept {
  control_block** at = &buckets_[index_of(removed.path())];
  while (*at != &removed) at = &(*at)->next_in_bucket;
  *at = removed.next_in_bucket;
  --size_;
}

}  // namespace pinshard::detail::native
