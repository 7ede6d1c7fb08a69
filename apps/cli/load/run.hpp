// Takes every shard through a run: connect, talk, hang up.
#pragma once

#include "outcome.hpp"
#include "plan.hpp"

#include <pinshard/sched/task.hpp>

namespace load {

/// Leaves in `found` what happened, even if it is cancelled. If any connection cannot be opened,
/// nothing is sent.
pinshard::task<> run(const plan& wanted, progress& live, outcome& found);

}  // namespace load
