// Marks the types that must stay on one shard.
#pragma once

namespace pinshard::detail {

/// A base for handles that belong to one shard, so that the compiler can keep them there.
struct shard_local {};

}  // namespace pinshard::detail
