#include "store.hpp"

#include <pinshard/sched/metrics.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <limits>

namespace kv {
namespace {

const metrics::gauge stored_bytes("kv_stored_bytes", "What counts towards --memory-limit.");

constexpr const char* out_of_memory = "-OOM command not allowed when used memory > 'maxmemory'.";

std::uint64_t cost(std::string_view key, std::string_view text) {
  constexpr std::uint64_t bookkeeping = 224;  // the nodes, a bucket and the value's header
  return key.size() + text.size() + bookkeeping;
}

}  // namespace

store::store(std::uint64_t memory_limit) : limit_(memory_limit / shard_count()) {}

void store::run(std::span<operation> batch) {
  const unsigned here = this_shard();
  for (operation& each : batch) {
    if (each.perform != nullptr && each.shard == here) each.answer = (this->*each.perform)(each);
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
  return place == entries_.end() ? value() : place->second.bytes;
}

reply store::set(const operation& asked) {
  const auto place = find(asked.key);
  if (place == entries_.end() ? asked.only_if_present : asked.only_if_absent) return value();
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
  const std::optional<std::int64_t> old = present ? to_integer(*place->second.bytes) : 0;
  if (!old) return "-ERR value is not an integer or out of range";
  if (*old == std::numeric_limits<std::int64_t>::max()) {
    return "-ERR increment or decrement would overflow";
  }
  const time_point expiry = present ? place->second.expiry : never;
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
  if (place == entries_.end() || place->second.expiry == never || place->second.expiry > now()) {
    return place;
  }
  erase(place);
  return entries_.end();
}

bool store::put(table::iterator place, std::string_view key, std::string_view text,
                time_point expiry) {
  const bool present = place != entries_.end();
  const std::uint64_t needed =
      used_ + cost(key, text) - (present ? cost(key, *place->second.bytes) : 0);
  if (needed > limit_) return false;
  value bytes = std::make_shared<const std::string>(text);
  if (!present) place = entries_.emplace(key, entry()).first;
  place->second.bytes = std::move(bytes);
  used_ = needed;
  set_expiry(place, expiry);
  return true;
}

void store::set_expiry(table::iterator place, time_point expiry) {
  auto& [key, held] = *place;
  if (held.expiry == expiry) return;
  if (held.expiry != never) expiries_.erase({held.expiry, key});
  held.expiry = expiry;
  if (expiry == never) return;
  const auto added = expiries_.emplace(expiry, key).first;
  if (added == expiries_.begin()) sooner_expiry_.set();
}

void store::erase(table::iterator place) {
  set_expiry(place, never);
  used_ -= cost(place->first, *place->second.bytes);
  entries_.erase(place);
}

}  // namespace kv
