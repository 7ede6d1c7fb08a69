// Assertions that stay on in release builds, for misuse of the API and for broken invariants.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

namespace pinshard::detail {

/// Prints the message and aborts.
[[noreturn, gnu::cold]] void panic(const char* message, const char* cause = nullptr) noexcept;

/// panic() calls this first, on whichever thread. The log uses it for the lines that it has queued.
void before_a_panic(void (*last_words)() noexcept) noexcept;

inline void require(bool holds, const char* message) noexcept {
  if (!holds) [[unlikely]] {
    panic(message);
  }
}

}  // namespace pinshard::detail
