// A cache for all shards, which loads each key once however many callers miss it.
#pragma once

#include <pinshard/sched/cache_options.hpp>
#include <pinshard/sched/codec.hpp>
#include <pinshard/sched/detail/cache_handle.hpp>
#include <pinshard/sched/fetched.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {

template <class Key, class Value>
struct cache_listing {
  Key key;
  std::shared_ptr<const Value> value;
  lifespan life;
};

template <class Key, class Value>
inline constexpr bool enable_sendable<cache_listing<Key, Value>> = sendable<Key> && sendable<Value>;

/// A handle for tasks and jobs on any shard. A copy must stay alive while it is awaited. Once the
/// with_cache() has ended, it is empty, and reading or writing a key fails with errc::closed.
///
/// Keys need std::hash and ==. Keys and values must be sendable. get(), loading() and stats() come
/// from the base.
template <class Key, class Value>
class cache : public detail::cache_handle<Key, Value> {
  using base = detail::cache_handle<Key, Value>;

 public:
  using base::base;

  /// Gives a fresh value, a stale one or nothing. It loads nothing and does not ask the store.
  task<std::optional<fetched<Value>>> peek(Key key) const {
    return typed_answer(detail::peek(this->core(), base::erased(std::move(key))));
  }

  // By the time that one of the next three returns, no shard has an older value, and no load that
  // was in flight will be kept. Cancellation does not reach them. If the store fails, this process
  // is changed all the same, and the store's error is the result.

  task<> put(Key key, Value value) const {
    return detail::put(this->core(), base::erased(std::move(key)),
                       std::make_shared<const Value>(std::move(value)));
  }
  task<> invalidate(Key key) const {
    return detail::invalidate(this->core(), base::erased(std::move(key)));
  }
  task<> clear() const { return detail::clear(this->core()); }

  /// Each key that this process has in memory, in no order. Some may be past their hard TTL.
  task<std::vector<cache_listing<Key, Value>>> entries() const {
    return typed_entries(detail::list_entries(this->core()));
  }

 private:
  static task<std::optional<fetched<Value>>> typed_answer(
      task<std::optional<detail::erased_answer>> look) {
    std::optional<detail::erased_answer> found = co_await std::move(look).or_fail();
    if (!found) co_return std::nullopt;
    co_return base::typed(*std::move(found));
  }

  static task<std::vector<cache_listing<Key, Value>>> typed_entries(
      task<std::vector<detail::erased_listing>> listing) {
    const std::vector<detail::erased_listing> all = co_await std::move(listing).or_fail();
    std::vector<cache_listing<Key, Value>> entries;
    entries.reserve(all.size());
    for (const auto& [key, value, life] : all) {
      entries.push_back({base::typed(key), std::static_pointer_cast<const Value>(value), life});
    }
    co_return entries;
  }
};

template <class Key, class Value>
inline constexpr bool enable_sendable<cache<Key, Value>> = true;

namespace detail {

template <class Key, class Value>
type_operations operations_of(std::size_t (*weigh)(const Key&, const Value&)) {
  type_operations types;
  if (weigh != nullptr) {
    types.weigh = [weigh](const void* key, const void* value) {
      return weigh(*static_cast<const Key*>(key), *static_cast<const Value*>(value));
    };
  }
  if constexpr (requires(const Key& key, const Value& value, std::string_view bytes) {
                  codec<Key>::encode(key);
                  codec<Value>::encode(value);
                  codec<Value>::decode(bytes);
                }) {
    types.encode_key = [](const void* key) -> std::string {
      return codec<Key>::encode(*static_cast<const Key*>(key));
    };
    types.encode_value = [](const void* value) -> std::string {
      return codec<Value>::encode(*static_cast<const Value*>(value));
    };
    types.decode_value = [](std::string_view bytes) -> result<erased_value> {
      result<Value> value = codec<Value>::decode(bytes);
      if (!value) return std::move(value).error();
      return std::make_shared<const Value>(*std::move(value));
    };
  }
  return types;
}

}  // namespace detail

/// Runs `body(cache<Key, Value>)`, then cancels the loads that are left and waits for them. Options
/// out of range, or a store for types that have no codec, are errc::invalid_argument.
///
/// `weigh(key, value)` says how much of `max_weight` an entry takes.
template <class Key, class Value, class Body>
task<> with_cache(cache_options options,
                  std::type_identity_t<std::size_t (*)(const Key&, const Value&)> weigh,
                  Body body) {
  static_assert(std::invocable<Body&, cache<Key, Value>>,
                "the body of with_cache takes a cache<Key, Value>, by value");
  return detail::with_cache_core<cache<Key, Value>>(
      std::move(options), detail::operations_of<Key, Value>(weigh), std::move(body));
}

template <class Key, class Value, class Body>
task<> with_cache(cache_options options, Body body) {
  return with_cache<Key, Value>(std::move(options), nullptr, std::move(body));
}

}  // namespace pinshard
