// Reports misuse and aborts.
#include <pinshard/reactor/detail/require.hpp>

#include <pinshard/reactor/result.hpp>

#include <cstdio>
#include <cstdlib>

namespace pinshard::detail {

void panic(const char* message, const char* cause) noexcept {
  std::fprintf(stderr, "pinshard: %s%s%s\n", message, cause != nullptr ? ": " : "",
               cause != nullptr ? cause : "");
  std::abort();
}

void panic_on_missing_value(const error& failure) noexcept {
  panic("the value of a failed result was used", failure.message().c_str());
}

}  // namespace pinshard::detail
