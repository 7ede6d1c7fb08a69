// One load for each key at a time, however many callers on however many shards want it.
#pragma once

#include <pinshard/sched/detail/cache_handle.hpp>

#include <concepts>
#include <cstddef>
#include <utility>

namespace pinshard {

/// As in cache_options.
struct single_flight_options {
  std::size_t max_loads = cache_options().max_loads;
  duration load_timeout = cache_options().load_timeout;
};

/// A handle for tasks and jobs on any shard, with a cache's get(), loading() and stats(). Nothing
/// is kept, so an answer's source is `origin` or `coalesced`. A copy must stay alive while it is
/// awaited. Once the with_single_flight() has ended, get() fails with errc::closed.
template <class Key, class Value>
class single_flight : public detail::cache_handle<Key, Value> {
 public:
  using detail::cache_handle<Key, Value>::cache_handle;
};

template <class Key, class Value>
inline constexpr bool enable_sendable<single_flight<Key, Value>> = true;

/// Runs `body(single_flight<Key, Value>)`, then cancels the loads that are left and waits for them.
template <class Key, class Value, class Body>
task<> with_single_flight(single_flight_options options, Body body) {
  static_assert(std::invocable<Body&, single_flight<Key, Value>>,
                "the body of with_single_flight takes a single_flight<Key, Value>, by value");
  return detail::with_cache_core<single_flight<Key, Value>>(
      {.max_entries = 0, .max_loads = options.max_loads, .load_timeout = options.load_timeout}, {},
      std::move(body));
}

}  // namespace pinshard
