// Has a thread note its own stack, in a signal handler.
#include "stacks.hpp"

#include <pinshard/reactor/clock.hpp>

#include <execinfo.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <span>
#include <thread>

namespace pinshard::detail {
namespace {

// Harmless without a handler, and debuggers let it pass.
constexpr int sample_signal = SIGURG;
constexpr duration patience = 1s;

/// Belongs to the handler from when that has claimed the request until it has answered.
struct sample {
  static constexpr pid_t nobody = 0;
  static constexpr pid_t claimed = -1;
  static constexpr pid_t answered = -2;

  std::atomic<pid_t> wanted_of = nobody;
  std::array<void*, deepest_stack> frames{};
  std::size_t depth = 0;
  std::uintptr_t interrupted_at = 0;
} constinit slot;

std::uintptr_t program_counter([[maybe_unused]] const ucontext_t& context) noexcept {
#if defined(__x86_64__)
  return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return context.uc_mcontext.pc;
#else
  return 0;
#endif
}

void answer(int /*number*/, siginfo_t* /*details*/, void* context) {
  if (pid_t self = gettid(); !slot.wanted_of.compare_exchange_strong(self, sample::claimed)) return;
  const int errno_before = errno;
  slot.depth = static_cast<std::size_t>(backtrace(slot.frames.data(), deepest_stack));
  slot.interrupted_at = program_counter(*static_cast<ucontext_t*>(context));
  errno = errno_before;
  slot.wanted_of = sample::answered;
}

bool have_the_signal() noexcept {
  struct sigaction action{};
  sigaction(sample_signal, nullptr, &action);
  if (action.sa_sigaction == answer) return true;
  if (action.sa_handler != SIG_DFL) return false;
  // The first call loads the unwinder, which a handler must not do.
  void* unused = nullptr;
  backtrace(&unused, 1);
  action = {};
  action.sa_sigaction = answer;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  return sigaction(sample_signal, &action, nullptr) == 0;
}

call_stack take_answer() {
  call_stack stack;
  for (void* frame : std::span(slot.frames).first(slot.depth)) {
    const auto address = reinterpret_cast<std::uintptr_t>(frame);
    // What comes before this is the handler. The others are return addresses, just past a call.
    if (address == slot.interrupted_at) stack.clear();
    stack.push_back(address == slot.interrupted_at ? address : address - 1);
  }
  slot.wanted_of = sample::nobody;
  return stack;
}

}  // namespace

void allow_stack_samples() noexcept {
  struct sigaction action{};
  sigaction(sample_signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_sigaction != answer) return;
  sigset_t allowed;
  sigemptyset(&allowed);
  sigaddset(&allowed, sample_signal);
  pthread_sigmask(SIG_UNBLOCK, &allowed, nullptr);
}

call_stack stack_of_running(pid_t thread) {
  if (slot.wanted_of == sample::claimed || !have_the_signal()) return {};
  slot.wanted_of = thread;
  tgkill(getpid(), thread, sample_signal);
  for (duration waited = 0ms; waited < patience; waited += 1ms) {
    if (slot.wanted_of == sample::answered) return take_answer();
    std::this_thread::sleep_for(1ms);
  }
  slot.wanted_of.compare_exchange_strong(thread, sample::nobody);
  return {};
}

}  // namespace pinshard::detail
