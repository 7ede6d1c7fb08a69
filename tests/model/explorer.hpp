// Visits every state that the threads of a machine can reach.
//
// Covered: every interleaving of the operations on atomics, mutexes and doorbells, with every
// outcome of each choose(), and with no bound on preemptions or on the length of a path. It finds
// a verify() that fails, in a thread or in a check below, and a *trap*: states from which no
// schedule leads to an end.
//
// Not covered:
//   - Weak memory. Every operation is sequentially consistent, whatever order it names.
//   - Races on plain memory, which the thread sanitizer looks for.
//   - A loop that some schedule keeps up for ever but another leaves.
//   - Whatever lies beyond a state that `in_bounds` rejects. The report counts those.
//   - A state whose 64-bit hash equals that of another. Among ten million states, the chance
//     that there is one is about 1 in 400,000.
#pragma once

#include "machine.hpp"

#include <cstddef>
#include <functional>
#include <string>

namespace model {

/// They run outside the threads. What they do to cells is undone, and only `at_end` may change
/// shared memory.
struct checks {
  std::function<void()> always = [] {};
  /// Where every thread has ended or is blocked.
  std::function<void()> at_end = [] {};
  std::function<bool()> in_bounds = [] { return true; };
};

struct report {
  std::size_t states = 0;
  std::size_t ends = 0;
  std::size_t out_of_bounds = 0;
  /// Empty, or the first violation and the schedule that led to it.
  std::string violation;
};

[[nodiscard]] report explore(machine& subject, const checks& wanted);

}  // namespace model
