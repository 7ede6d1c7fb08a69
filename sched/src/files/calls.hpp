// Has a call on a file made by the shard's driver, or else by a thread of the blocking pool.
#pragma once

#include <pinshard/reactor/detail/file_call.hpp>
#include <pinshard/sched/task.hpp>

namespace pinshard::detail {

/// Gives a descriptor or a count of bytes. It ends only when the kernel has let go of the call.
task<int> perform(file_call call);

/// Any thread. On a shard it does not wait, and the shard does not stop until it is done.
void close_in_background(int descriptor) noexcept;

/// Makes the call on this thread, and gives its result or a negated errno.
[[nodiscard]] int perform_blocking(const file_call& call);

}  // namespace pinshard::detail
