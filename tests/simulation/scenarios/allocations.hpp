// Counts what is allocated, so that a leak fails the seed that caused it.
#pragma once

#include <cstddef>

namespace pinshard::scenarios {

/// Those of operator new on this thread. Always 0 under a sanitizer, which has its own.
[[nodiscard]] std::ptrdiff_t live_allocations() noexcept;

}  // namespace pinshard::scenarios
