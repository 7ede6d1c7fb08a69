// What a runtime's options mean for its shards.
#pragma once

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/runtime.hpp>

namespace pinshard::detail {

/// All but those that depend on the machine.
error check(const runtime_options& options);

shard_setup setup_of(unsigned index, const runtime_options& options,
                     std::span<const std::unique_ptr<shard>> siblings, runtime_commons& commons);

}  // namespace pinshard::detail
