// Refuses to let a type that belongs to one shard go to another thread.
#pragma once

#include <pinshard/sched/detail/holds.hpp>
#include <pinshard/sched/detail/shard_local.hpp>

#include <type_traits>

namespace pinshard::detail {

template <class T>
struct is_shard_local : std::false_type {};
/// The size is asked first, because a C library's handle often points to an incomplete type.
template <class T>
  requires(sizeof(T) != 0) && std::is_base_of_v<shard_local, T>
struct is_shard_local<T> : std::true_type {};

template <class T>
concept belongs_to_a_shard = is_or_holds<is_shard_local, T>;

template <class... Types>
consteval void check_none_belongs_to_a_shard() {
  static_assert(!(belongs_to_a_shard<Types> || ...),
                "this type, or one that it holds, belongs to one shard and cannot go to another "
                "thread: leave it with its task, and send the data that it gives or takes");
}

}  // namespace pinshard::detail
