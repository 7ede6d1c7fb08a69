// Shows how a run is going, on standard error.
#pragma once

#include "outcome.hpp"
#include "plan.hpp"

#include <stop_token>

namespace load {

/// Redraws one line on a terminal, and elsewhere prints a line a second. It runs on a thread of its
/// own until it is stopped, so that a slow terminal cannot disturb the measurement.
void show_progress(const std::stop_token& stop, const plan& wanted, const progress& live);

}  // namespace load
