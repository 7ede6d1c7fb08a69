// The calls of a cache's handle, and the order in which they visit the store and the shards.
#include "cache_shard.hpp"

#include <pinshard/sched/shards.hpp>

#include <array>
#include <utility>

namespace pinshard::detail {
namespace {

/// With no value, it only removes.
task<> replace_in_store(cache_core& core, const erased_key& key, const erased_value& value,
                        lifespan life) {
  if (!core.guard) co_return;
  if (!core.guard->health().worth_trying()) co_await fail(store_left_alone());
  cache_store& store = core.guard->store();
  std::string name = core.types.encode_key(key.object.get());
  task<> change = value ? store.overwrite(name, {core.types.encode_value(value.get()), life})
                        : store.erase(name);
  co_await core.guard->call(store_access::writing, std::move(change)).or_fail();
}

/// At the key's home, in its turn.
task<> replace_everywhere(cache_core& core, erased_key key, erased_value value) {
  const lifespan life = core.draw_lifespan();
  const result<> stored = co_await replace_in_store(core, key, value, life);
  // As a task, so that the copies go even if weighing the value throws.
  const result<> replaced =
      co_await as_task([&] { core.local().replace_original(key, value, life); });
  co_await on_every_shard([&] { core.local().drop_copy(key); }).or_fail();
  co_await replaced.or_fail();
  if (!stored) co_await fail(stored.error().during("changing the cache's store"));
}

task<> replace_in_turn(cache_core& core, erased_key key, erased_value value) {
  if (core.local().closed()) co_await fail(closed_cache());
  const auto at_home = [&] {
    return core.local().changes().submit(core, key, std::move(value), replace_everywhere);
  };
  co_await call_on(core.home_of(key), at_home).or_fail();
}

task<> clear_everywhere(cache_core& core) {
  if (core.local().closed()) co_await fail(closed_cache());
  result<> stored;
  if (store_guard* guard = core.guard.get()) {
    // It visits every key, so it gets the longer of the cache's limits.
    const duration timeout = std::max(core.options.load_timeout, core.options.store_timeout);
    stored = co_await guard->call_now(store_access::writing, guard->store().clear(), timeout);
  }
  co_await on_every_shard([&] { core.local().drop_originals(); }).or_fail();
  co_await on_every_shard([&] { core.local().drop_copies(); }).or_fail();
  if (!stored) co_await fail(stored.error().during("clearing the cache's store"));
}

task<> to_the_end(task<> change) {
  co_await shielded(std::move(change)).or_fail();
}

/// One shard after another, so that `visit` needs no lock for what it gathers.
template <class Visitor>
task<> visit_in_turn(cache_core& core, Visitor visit) {
  for (unsigned shard = 0; shard < shard_count(); ++shard) {
    co_await call_on(shard, [&] { visit(core.local()); }).or_fail();
  }
}

constexpr std::array counted_by_each_shard{
    &cache_stats::hits,          &cache_stats::stale_hits, &cache_stats::misses,
    &cache_stats::coalesced,     &cache_stats::loads,      &cache_stats::failed_loads,
    &cache_stats::refused_loads, &cache_stats::evictions,  &cache_stats::expirations,
    &cache_stats::store_hits,    &cache_stats::entries,    &cache_stats::weight,
};

}  // namespace

std::optional<erased_answer> try_get(cache_core& core, const erased_key& key) {
  return core.local().try_get(key);
}

task<erased_answer> get(cache_core& core, erased_key key, erased_loader loader) {
  return core.local().get(std::move(key), std::move(loader));
}

task<std::optional<erased_answer>> peek(cache_core& core, erased_key key) {
  // Not before the task starts, since a job may move between making it and awaiting it.
  co_return co_await core.local().peek(std::move(key));
}

task<> put(cache_core& core, erased_key key, erased_value value) {
  return to_the_end(replace_in_turn(core, std::move(key), std::move(value)));
}

task<> invalidate(cache_core& core, erased_key key) {
  return to_the_end(replace_in_turn(core, std::move(key), nullptr));
}

task<> clear(cache_core& core) {
  return to_the_end(clear_everywhere(core));
}

task<> close(cache_core& core) {
  return on_every_shard([&core] { return core.local().close(); });
}

task<std::vector<erased_listing>> list_entries(cache_core& core) {
  key_map<cache_entry> newest;
  const auto gather = [&](const erased_key& key, const cache_entry& entry) {
    cache_entry& known = newest.try_emplace(key, entry).first->second;
    if (known.arrived < entry.arrived) known = entry;
  };
  co_await visit_in_turn(core, [&](cache_shard& part) {
    part.entries().for_each(gather);
  }).or_fail();

  const time_point when = now();
  std::vector<erased_listing> all;
  all.reserve(newest.size());
  for (const auto& [key, entry] : newest) all.push_back({key, entry.value, entry.life_at(when)});
  co_return all;
}

task<std::vector<erased_key>> list_loading(cache_core& core) {
  std::vector<erased_key> all;
  co_await visit_in_turn(core, [&](cache_shard& part) {
    for (erased_key& key : part.loading()) all.push_back(std::move(key));
  }).or_fail();
  co_return all;
}

task<cache_stats> sum_stats(cache_core& core) {
  cache_stats total;
  co_await visit_in_turn(core, [&](cache_shard& part) {
    for (const auto count : counted_by_each_shard) total.*count += part.stats().*count;
  }).or_fail();
  if (core.guard) core.guard->health().count_into(total);
  co_return total;
}

}  // namespace pinshard::detail
