// Marks the types that must stay on one shard.
#pragma once

#include <type_traits>

namespace pinshard::detail {

/// A base for handles that belong to one shard, so that the compiler can keep them there.
struct shard_local {};

template <class T>
concept belongs_to_a_shard = std::is_base_of_v<shard_local, T>;

template <class... Types>
consteval void check_none_belongs_to_a_shard() {
  static_assert(!(belongs_to_a_shard<Types> || ...),
                "this type belongs to one shard and cannot go to another thread: leave it with its "
                "task, and send the data that it gives or takes");
}

}  // namespace pinshard::detail
