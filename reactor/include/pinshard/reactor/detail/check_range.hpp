// Checks a setting against its limits.
#pragma once

#include <pinshard/reactor/error.hpp>

#include <cstddef>
#include <string>

namespace pinshard::detail {

/// No error if `value` is in the range, which includes both ends.
inline error check_range(const std::string& what, std::size_t value, std::size_t least,
                         std::size_t most) {
  if (value >= least && value <= most) return {};
  return {errc::invalid_argument,
          what + " must be from " + std::to_string(least) + " to " + std::to_string(most)};
}

}  // namespace pinshard::detail
