// Assertions that stay on in release builds, for misuse of the API and for broken invariants.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

namespace pinshard::detail {

/// Prints the message and aborts.
[[noreturn, gnu::cold]] void panic(const char* message, const char* cause = nullptr) noexcept;

inline void require(bool holds, const char* message) noexcept {
  if (!holds) [[unlikely]] {
    panic(message);
  }
}

}  // namespace pinshard::detail
