// Reports misuse and aborts.
#include <pinshard/reactor/detail/require.hpp>

#include <pinshard/reactor/result.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace pinshard::detail {
namespace {

std::atomic<void (*)() noexcept> before_panic = nullptr;

}  // namespace

void before_a_panic(void (*last_words)() noexcept) noexcept {
  before_panic = last_words;
}

void panic(const char* message, const char* cause) noexcept {
  if (const auto last_words = before_panic.load()) last_words();
  std::fprintf(stderr, "pinshard: %s%s%s\n", message, cause != nullptr ? ": " : "",
               cause != nullptr ? cause : "");
  std::abort();
}

void panic_on_missing_value(const error& failure) noexcept {
  panic("the value of a failed result was used", failure.message().c_str());
}

}  // namespace pinshard::detail
