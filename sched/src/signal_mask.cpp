// Blocks signals and lets them in again.
#include <pinshard/sched/detail/signal_mask.hpp>

#include <initializer_list>

namespace pinshard::detail {

signals_blocked::signals_blocked() noexcept {
  sigset_t blocked;
  sigfillset(&blocked);
  // Profilers need SIGPROF on the thread that is using the CPU.
  for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, kept);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

signals_blocked::~signals_blocked() {
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

}  // namespace pinshard::detail
