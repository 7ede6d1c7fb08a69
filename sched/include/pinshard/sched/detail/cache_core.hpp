// The cache without its types, so that nearly all of it is compiled once.
#pragma once

#include <pinshard/sched/cache_options.hpp>
#include <pinshard/sched/fetched.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::detail {

using erased_value = std::shared_ptr<const void>;
using erased_answer = fetched<void>;
/// Called at most once, on any shard.
using erased_loader = std::move_only_function<task<erased_value>()>;

struct erased_key {
  std::shared_ptr<const void> object;
  std::size_t hash = 0;
  bool (*same)(const void*, const void*) = nullptr;

  bool operator==(const erased_key& other) const {
    return hash == other.hash && same(object.get(), other.object.get());
  }
};

/// Each is empty if the types do not have it.
struct type_operations {
  std::function<std::size_t(const void* key, const void* value)> weigh;
  std::string (*encode_key)(const void*) = nullptr;
  std::string (*encode_value)(const void*) = nullptr;
  result<erased_value> (*decode_value)(std::string_view) = nullptr;
};

struct erased_listing {
  erased_key key;
  erased_value value;
  lifespan life;
};

/// src/cache/cache_shard.hpp explains how it works. The calls are those of the class `cache`, and
/// the tasks of any shard may make them.
class cache_core;

result<std::shared_ptr<cache_core>> make_cache_core(cache_options options, type_operations types);
/// Cancels the loads, waits for them, and drops the entries.
task<> close(cache_core& core);

/// Answers if that needs no waiting and no loader. It does not keep the key.
std::optional<erased_answer> try_get(cache_core& core, const erased_key& key);
task<erased_answer> get(cache_core& core, erased_key key, erased_loader loader);
task<std::optional<erased_answer>> peek(cache_core& core, erased_key key);
task<> put(cache_core& core, erased_key key, erased_value value);
task<> invalidate(cache_core& core, erased_key key);
task<> clear(cache_core& core);
task<std::vector<erased_listing>> list_entries(cache_core& core);
task<std::vector<erased_key>> list_loading(cache_core& core);
task<cache_stats> sum_stats(cache_core& core);

}  // namespace pinshard::detail
