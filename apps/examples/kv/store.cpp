// Finds, stores and expires keys, within the limit on memory.
#include "store.hpp"

#include <pinshard/sched/metrics.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <algorithm>
#include <limits>

namespace kv {
namespace {

const metrics::gauge stored_bytes("kv_stored_bytes", "What counts towards --memory-limit.");

constexpr const char* out_of_memory = "-OOM command not allowed when used memory > 'maxmemory'.";

std::uint64_t cost(std::string_view key, std::string_view text) {
  constexpr std::uint64_t bookkeeping = 192;  // in the table, among the expiries and in the block
  return key.size() + text.size() + bookkeeping;
}

/// Counts a block until it is freed, which a reply that waits for its client can put off.
template <class T>
struct counting_allocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    T* const block = std::allocator<T>().allocate(count);
    *used += charge;
    return block;
  }
  void deallocate(T* block, std::size_t count) noexcept {
    *used -= charge;
    std::allocator<T>().deallocate(block, count);
  }
  template <class Other>
  operator counting_allocator<Other>() const noexcept {
    return {used, charge};
  }
  bool operator==(const counting_allocator&) const = default;

  std::atomic<std::uint64_t>* used;
  std::uint64_t charge;
};

}  // namespace

store::store(std::uint64_t memory_limit) : limit_(memory_limit / shard_count()) {}

void store::run(std::span<operation> batch) {
  const unsigned here = this_shard();
  const auto is_mine = [here](const operation& it) {
    return it.perform != nullptr && it.shard == here;
  };
  // With nothing between the lookups, the processor waits for several keys' memory at once.
  for (const operation& each : batch) {
    if (!is_mine(each)) continue;
    const table& entries = table_of(each.key);
    const auto place = entries.find(each.key);
    if (place != entries.end()) __builtin_prefetch(place->block.get());
  }
  for (operation& each : batch) {
    if (is_mine(each)) each.answer = (this->*each.perform)(each);
  }
  stored_bytes.set(static_cast<double>(used_));
}

task<> store::sweep() {
  constexpr int keys_in_a_turn = 256;
  for (;;) {
    sooner_expiry_.reset();
    (void)co_await within(expiries_.empty() ? never : expiries_.begin()->first,
                          sooner_expiry_.wait());
    const time_point present = now();
    for (int count = 0; count < keys_in_a_turn; ++count) {
      if (expiries_.empty() || expiries_.begin()->first > present) break;
      erase(expiries_.begin()->second);
    }
    stored_bytes.set(static_cast<double>(used_));
    co_await yield().or_fail();
  }
}

reply store::get(const operation& asked) {
  const entry* place = find(asked.key);
  if (place == nullptr) return nil();
  return value{place->bytes(), place->block};
}

reply store::set(const operation& asked) {
  const entry* place = find(asked.key);
  if (place == nullptr ? asked.only_if_present : asked.only_if_absent) return nil();
  return put(place, asked.key, asked.text, asked.expiry) ? "+OK" : out_of_memory;
}

reply store::remove(const operation& asked) {
  const entry* place = find(asked.key);
  if (place == nullptr) return 0;
  erase(asked.key);
  return 1;
}

reply store::increment(const operation& asked) {
  const entry* place = find(asked.key);
  const bool present = place != nullptr;
  const std::optional<std::int64_t> old = present ? to_integer(place->bytes()) : 0;
  if (!old) return "-ERR value is not an integer or out of range";
  if (*old == std::numeric_limits<std::int64_t>::max()) {
    return "-ERR increment or decrement would overflow";
  }
  const time_point expiry = present ? place->expiry : never;
  if (!put(place, asked.key, std::to_string(*old + 1), expiry)) return out_of_memory;
  return *old + 1;
}

reply store::expire(const operation& asked) {
  const entry* place = find(asked.key);
  if (place == nullptr) return 0;
  set_expiry(place, asked.expiry);
  return 1;
}

const store::entry* store::find(const hashed_key& key) {
  const auto place = table_of(key).find(key);
  if (place == table_of(key).end()) return nullptr;
  if (place->expiry == never || place->expiry > now()) return &*place;
  erase(key);
  return nullptr;
}

bool store::put(const entry* place, const hashed_key& key, std::string_view text,
                time_point expiry) {
  const bool frees = place != nullptr && place->block.use_count() == 1;
  if (used_ + cost(key, text) > limit_ + (frees ? cost(key, place->bytes()) : 0)) return false;
  const auto key_size = static_cast<std::uint32_t>(key.text.size());
  std::shared_ptr<char[]> block = std::allocate_shared_for_overwrite<char[]>(
      counting_allocator<char>{&used_, cost(key, text)}, key_size + text.size());
  std::ranges::copy(text, std::ranges::copy(key.text, block.get()).out);
  if (place == nullptr) place = &*table_of(key).insert({block, key_size}).first;
  set_expiry(place, never);  // its view is of the old block
  place->block = std::move(block);
  place->value_size = static_cast<std::uint32_t>(text.size());
  set_expiry(place, expiry);
  return true;
}

void store::set_expiry(const entry* place, time_point expiry) {
  const std::string_view key = *place;
  if (place->expiry == expiry) return;
  if (place->expiry != never) expiries_.erase({place->expiry, key});
  place->expiry = expiry;
  if (expiry == never) return;
  const auto added = expiries_.emplace(expiry, key).first;
  if (added == expiries_.begin()) sooner_expiry_.set();
}

void store::erase(const hashed_key& key) {
  const auto place = table_of(key).find(key);
  set_expiry(&*place, never);
  table_of(key).erase(place);
}

}  // namespace kv
