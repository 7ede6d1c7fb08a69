// What a cache or a single-flight answers with.
#pragma once

#include <pinshard/sched/sendable.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

namespace pinshard {

enum class value_source : std::uint8_t {
  fresh,      ///< It was in the cache, and younger than its soft TTL.
  stale,      ///< It was in the cache or its store, and between its soft and its hard TTL.
  origin,     ///< This call's loader made it.
  coalesced,  ///< Another call's loader did, in this process or in one that shares the store.
};

/// The enumerator's spelling.
[[nodiscard]] std::string_view name_of(value_source source) noexcept;

/// For any thread. The value stays alive whatever becomes of the cache.
template <class Value>
struct fetched {
  std::shared_ptr<const Value> value;
  value_source source = value_source::fresh;
};

template <class Value>
inline constexpr bool enable_sendable<fetched<Value>> = sendable<Value>;

}  // namespace pinshard
