// The units of time. The time itself comes from the shard: see pinshard::now().
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <chrono>

namespace pinshard {

// So that `using namespace pinshard` also brings 200ms and 30s.
using namespace std::chrono_literals;

using duration = std::chrono::nanoseconds;

/// A shard's monotonic clock. It is a type of its own because a driver may simulate it, so its
/// readings must not be mixed with those of std::chrono::steady_clock.
struct shard_clock {
  using duration = pinshard::duration;
};

using time_point = std::chrono::time_point<shard_clock>;

/// A timeout that never passes.
inline constexpr duration forever = duration::max();
/// A deadline that never comes.
inline constexpr time_point never = time_point::max();

/// `start + span`, or `never` where the sum would overflow.
[[nodiscard]] constexpr time_point later_by(time_point start, duration span) noexcept {
  return span >= never - start ? never : start + span;
}

}  // namespace pinshard
