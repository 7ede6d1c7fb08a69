// Checks a command, and splits it into operations on single keys.
#pragma once

#include "store.hpp"

namespace kv {

/// Adds to `batch`. A command that is refused adds one operation, which holds Redis's own words.
/// It fails only if the connection should end.
result<> plan(command words, std::vector<operation>& batch);

}  // namespace kv
