// Checks a runtime's options, and fills in their defaults for a shard.
#include "shard_options.hpp"

#include <pinshard/reactor/detail/check_range.hpp>
#include <pinshard/reactor/detail/operating_system.hpp>
#include <pinshard/sched/detail/pool_size.hpp>

// Null unless the program has AddressSanitizer, which it may have even if this library does not.
extern "C" [[gnu::weak]] void __asan_init();

namespace pinshard::detail {

error check(const runtime_options& options) {
  if (options.slice < runtime_options::min_slice || options.slice > runtime_options::max_slice) {
    return {errc::invalid_argument, "the slice must be from a microsecond to a second"};
  }
  if (options.limits.shed_delay <= 0ns || options.limits.shed_after < 0ns) {
    return {errc::invalid_argument,
            "shed_delay must be positive, or forever, and shed_after must not be negative"};
  }
  if (options.limits.max_turn <= 0ns) {
    return {errc::invalid_argument, "max_turn must be positive, or forever"};
  }
  if (options.limits.queue_memory < load_limits::min_queue_memory) {
    return {errc::invalid_argument, "the memory for queues must be at least 64KiB"};
  }
  return check_range("the number of blocking threads", options.blocking_threads, 1,
                     runtime_options::max_blocking_threads);
}

shard_setup setup_of(unsigned index, const runtime_options& options,
                     std::span<const std::unique_ptr<shard>> siblings, runtime_commons& commons) {
  return {.index = index,
          .siblings = siblings,
          .spin = options.spin,
          .pool_size = options.pool_size.value_or(__asan_init != nullptr ? 0 : usual_pool_size),
          .seed = options.seed ? *options.seed : os().unique_bits(),
          .limits = options.limits,
          .commons = &commons};
}

}  // namespace pinshard::detail
