// The default of runtime_options::pool_size.
#pragma once

#include <cstddef>

namespace pinshard::detail {

/// Except under AddressSanitizer, where it is 0.
inline constexpr std::size_t usual_pool_size = std::size_t{8} << 20U;

}  // namespace pinshard::detail
