// The flags that only an http:// target takes.
#pragma once

#include "../plan.hpp"

#include <span>

namespace load {

/// Flags are stored in the order in which they were added, and these check themselves against
/// TARGET and --size, so those must be there already. `arguments` must outlive the flags.
void add_http_flags(pinshard::flag_set& flags, plan& wanted,
                    std::span<const char* const> arguments);

}  // namespace load
