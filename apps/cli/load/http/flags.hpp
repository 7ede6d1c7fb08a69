// The flags that only an http:// target takes.
#pragma once

#include "../plan.hpp"

namespace load {

/// They check themselves against TARGET and --size, so those must be there already.
void add_http_flags(pinshard::flag_set& flags, plan& wanted);

}  // namespace load
