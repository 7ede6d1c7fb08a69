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

}  // namespace

store::store(std::uint64_t memory_limit) : limit_(memory_limit / shard_count()) {}

void store::run(std::span<operation> batch) {
  const unsigned here = this_shard();
  const auto is_mine = [here](const operation& it) {
    return it.perform != nullptr && it.shard == here;
  };
  // With nothing between the lookups, the processor waits for several keys' memory at once.
  for (const operation& each : batch) {
    const auto place = is_mine(each) ? entries_.find(each.key) : entries_.end();
    if (place != entries_.end()) __builtin_prefetch(place->block.get());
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
      erase(entries_.find(expiries_.begin()->second));
    }
    stored_bytes.set(static_cast<double>(used_));
    co_await yield().or_fail();
  }
}

reply store::get(const operation& asked) {
  const auto place = find(asked.key);
  if (place == entries_.end()) return nil();
  return value{place->bytes(), place->block};
}

reply store::set(const operation& asked) {
  const auto place = find(asked.key);
  if (place == entries_.end() ? asked.only_if_present : asked.only_if_absent) return nil();
  return put(place, asked.key, asked.text, asked.expiry) ? "+OK" : out_of_memory;
}

reply store::remove(const operation& asked) {
  const auto place = find(asked.key);
  if (place == entries_.end()) return 0;
  erase(place);
  return 1;
}

reply store::increment(const operation& asked) {
  const auto place = find(asked.key);
  const bool present = place != entries_.end();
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
  const auto place = find(asked.key);
  if (place == entries_.end()) return 0;
  set_expiry(place, asked.expiry);
  return 1;
}

store::table::iterator store::find(std::string_view key) {
  const auto place = entries_.find(key);
  if (place == entries_.end() || place->expiry == never || place->expiry > now()) {
    return place;
  }
  erase(place);
  return entries_.end();
}

bool store::put(table::iterator place, std::string_view key, std::string_view text,
                time_point expiry) {
  const bool present = place != entries_.end();
  const std::uint64_t needed = used_ + cost(key, text) - (present ? cost(key, place->bytes()) : 0);
  if (needed > limit_) return false;
  std::shared_ptr<char[]> block = std::make_shared_for_overwrite<char[]>(key.size() + text.size());
  std::ranges::copy(text, std::ranges::copy(key, block.get()).out);
  if (!present) place = entries_.insert({block, static_cast<std::uint32_t>(key.size())}).first;
  set_expiry(place, never);  // its view is of the old block
  place->block = std::move(block);
  place->value_size = static_cast<std::uint32_t>(text.size());
  used_ = needed;
  set_expiry(place, expiry);
  return true;
}

void store::set_expiry(table::iterator place, time_point expiry) {
  const std::string_view key = *place;
  if (place->expiry == expiry) return;
  if (place->expiry != never) expiries_.erase({place->expiry, key});
  place->expiry = expiry;
  if (expiry == never) return;
  const auto added = expiries_.emplace(expiry, key).first;
  if (added == expiries_.begin()) sooner_expiry_.set();
}

void store::erase(table::iterator place) {
  set_expiry(place, never);
  used_ -= cost(*place, place->bytes());
  entries_.erase(place);
}

}  // namespace kv
