// What a cache and a single-flight share: taking the types off a call, and putting them back on.
#pragma once

#include <pinshard/sched/detail/cache_core.hpp>
#include <pinshard/sched/scope.hpp>

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard::detail {

template <class Key, class Value>
class cache_handle {
 public:
  /// For with_cache() and with_single_flight().
  explicit cache_handle(std::shared_ptr<cache_core> core) noexcept : core_(std::move(core)) {
    check_sendable<Key>();
    check_sendable<Value>();
  }

  /// Gives the key's value, from `loader(key, args...)` if nobody has it or is loading it.
  ///
  /// The loader is a task, a job or a plain function. It runs on the shard that the key's hash
  /// picks, from where a job may be stolen. It may outlive this call, so it and its arguments must
  /// be sendable. If it fails, so does every call that waited for it, and the next loads again.
  ///
  /// Cancellation ends this call at once. The load goes on while anyone else waits for it.
  template <class Loader, class... Args>
  task<fetched<Value>> get(Key key, Loader loader, Args... args) const {
    static_assert(std::invocable<Loader&, Key, Args...>,
                  "a loader is called with the key and then the arguments, all as copies");
    check_sendable_function<Loader>();
    (check_sendable<Args>(), ...);
    return fetch(core(), std::move(key), std::move(loader), std::move(args)...);
  }

  /// The keys that are being loaded or refreshed, in no order.
  task<std::vector<Key>> loading() const { return typed_keys(list_loading(core())); }

  task<cache_stats> stats() const { return sum_stats(core()); }

 protected:
  /// Calls refer to it and take no copy, since that would write to a count that all shards share.
  [[nodiscard]] cache_core& core() const noexcept {
    require(core_ != nullptr, "a cache or a single-flight was used after it was moved from");
    return *core_;
  }

  static erased_key erased(Key key) { return keyed(std::make_shared<const Key>(std::move(key))); }
  static const Key& typed(const erased_key& key) {
    return *static_cast<const Key*>(key.object.get());
  }
  static fetched<Value> typed(erased_answer answer) {
    return {std::static_pointer_cast<const Value>(std::move(answer.value)), answer.source};
  }

 private:
  static erased_key keyed(std::shared_ptr<const Key> key) {
    const std::size_t hash = std::hash<Key>()(*key);
    const auto same = [](const void* one, const void* other) -> bool {
      return *static_cast<const Key*>(one) == *static_cast<const Key*>(other);
    };
    return {.object = std::move(key), .hash = hash, .same = same};
  }

  /// It owns nothing, so a hit allocates nothing.
  static erased_key borrowed(const Key& key) { return keyed({std::shared_ptr<void>(), &key}); }

  template <class Loader, class... Args>
  static task<fetched<Value>> fetch(cache_core& core, Key key, Loader loader, Args... args) {
    if (auto hit = try_get(core, borrowed(key))) co_return typed(*std::move(hit));
    erased_key owned = erased(std::move(key));
    erased_loader bound = [owned, loader, ... args = std::move(args)]() mutable {
      return load(typed(owned), std::move(loader), std::move(args)...);
    };
    co_return typed(co_await detail::get(core, std::move(owned), std::move(bound)).or_fail());
  }

  template <class Loader, class... Args>
  static task<erased_value> load(Key key, Loader loader, Args... args) {
    static_assert(std::convertible_to<value_of_call<Loader, Key, Args...>, Value>,
                  "a loader gives the value itself, or a result, a task or a job of it");
    Value value =
        co_await call_as_task(std::move(loader), std::move(key), std::move(args)...).or_fail();
    co_return std::make_shared<const Value>(std::move(value));
  }

  static task<std::vector<Key>> typed_keys(task<std::vector<erased_key>> listing) {
    const std::vector<erased_key> all = co_await std::move(listing).or_fail();
    std::vector<Key> keys;
    keys.reserve(all.size());
    for (const erased_key& key : all) keys.push_back(typed(key));
    co_return keys;
  }

  std::shared_ptr<cache_core> core_;
};

/// Runs `body(Handle)` on a new core, and closes that however the body ended.
template <class Handle, class Body>
task<> with_cache_core(cache_options options, type_operations types, Body body) {
  const std::shared_ptr<cache_core> core =
      co_await make_cache_core(std::move(options), std::move(types)).or_fail();
  result<> outcome = co_await call_as_task(std::move(body), Handle(core));
  co_await shielded(close(*core)).or_fail();
  co_await std::move(outcome).or_fail();
}

}  // namespace pinshard::detail
