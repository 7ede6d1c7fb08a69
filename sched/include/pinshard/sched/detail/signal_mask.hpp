// Keeps signals away from the library's threads.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <csignal>

namespace pinshard::detail {

/// While it lives, the calling thread blocks every signal but those that report a fault, and so do
/// the threads that it starts. Signals then go to the program's own threads.
class signals_blocked {
 public:
  signals_blocked() noexcept;
  signals_blocked(signals_blocked&&) = delete;
  signals_blocked& operator=(signals_blocked&&) = delete;
  ~signals_blocked();

 private:
  sigset_t before_{};
};

}  // namespace pinshard::detail
