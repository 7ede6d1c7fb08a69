// Writes the note from a signal handler, and then lets the crash go on.
#include "crash_note.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <utility>
#include <vector>

// Null unless the program has a sanitizer.
extern "C" [[gnu::weak]] void __sanitizer_set_death_callback(void (*)());

namespace pinshard::detail::simulation {
namespace {

constexpr std::array fatal_signals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

std::array<struct sigaction, NSIG> earlier_actions;
constinit thread_local const std::string* note = nullptr;

std::string& replay_command() {
  static std::string command;
  return command;
}

void write_note() {
  if (const std::string* text = std::exchange(note, nullptr)) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text->data(), text->size());
  }
}

void on_fatal_signal(int number, siginfo_t* details, void* /*context*/) {
  write_note();
  sigaction(number, &earlier_actions[static_cast<std::size_t>(number)], nullptr);
  // A fault comes again by itself, and so reaches the earlier handler with its true address.
  if (details->si_code <= 0 || number == SIGTRAP) raise(number);
}

/// For the handler to run on when a stack has overflowed, unless the thread has one already.
class signal_stack {
 public:
  signal_stack() {
    if (stack_t present{}; sigaltstack(nullptr, &present) != 0 || present.ss_flags != SS_DISABLE) {
      return;
    }
    memory_.resize(std::size_t{256} << 10U);
    const stack_t ours{.ss_sp = memory_.data(), .ss_flags = 0, .ss_size = memory_.size()};
    sigaltstack(&ours, nullptr);
  }
  signal_stack(signal_stack&&) = delete;
  signal_stack& operator=(signal_stack&&) = delete;
  ~signal_stack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (!memory_.empty()) sigaltstack(&none, nullptr);
  }

 private:
  std::vector<std::byte> memory_;
};

void watch_for_crashes() {
  struct sigaction ours{};
  ours.sa_sigaction = on_fatal_signal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : fatal_signals) {
    sigaction(number, &ours, &earlier_actions[static_cast<std::size_t>(number)]);
  }
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(write_note);
}

}  // namespace

std::string how_to_replay(std::uint64_t seed) {
  if (!replay_command().empty()) return fmt::format("To replay it: {} {}", replay_command(), seed);
  return fmt::format("To replay it, run the same test with PINSHARD_SIMULATION_SEED={}", seed);
}

void replay_with(std::string_view command) {
  replay_command() = command;
}

crash_note::crash_note(std::uint64_t seed)
    : text_(fmt::format("The simulation crashed at seed {}.\n{}\n", seed, how_to_replay(seed))) {
  static std::once_flag once;
  std::call_once(once, watch_for_crashes);
  thread_local const signal_stack spare;
  note = &text_;
}

crash_note::~crash_note() {
  note = nullptr;
}

}  // namespace pinshard::detail::simulation
