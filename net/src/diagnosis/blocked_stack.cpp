// Unwinds a blocked thread's stack from outside, with the two registers that /proc shows.
#include "stacks.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>

#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

namespace pinshard::detail {
namespace {

// As DWARF numbers them.
#if defined(__aarch64__)
constexpr int frame_register = 29;
constexpr int stack_register = 31;
#else
constexpr int frame_register = 6;
constexpr int stack_register = 7;
#endif

constexpr std::size_t max_stack_words = std::size_t{32} * 1024;
constexpr int max_guesses = 200;

/// Every thread but the main one has the same.
std::uintptr_t outermost_frame() {
  std::array<void*, deepest_stack> frames{};
  const auto depth = static_cast<std::size_t>(backtrace(frames.data(), deepest_stack));
  return depth != 0 ? reinterpret_cast<std::uintptr_t>(frames.at(depth - 1)) - 1 : 0;
}

/// A copy of the top of a stack, and an attempt to unwind it.
struct stopped_thread {
  pid_t id = 0;
  Dwarf_Word stack_pointer = 0;
  Dwarf_Word program_counter = 0;
  std::uintptr_t start = outermost_frame();
  std::vector<Dwarf_Word> words{};
  std::optional<Dwarf_Word> frame_pointer{};
  call_stack found{};
  bool reached_the_start = false;

  [[nodiscard]] Dwarf_Addr address_of(std::size_t word) const noexcept {
    return stack_pointer + (word * sizeof(Dwarf_Word));
  }
  [[nodiscard]] bool holds(Dwarf_Addr address) const noexcept {
    return address >= stack_pointer && (address - stack_pointer) / sizeof address < words.size();
  }
};

stopped_thread& thread_behind(void* argument) {
  return *static_cast<stopped_thread*>(argument);
}

constexpr Dwfl_Thread_Callbacks from_the_copy{
    .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
    .get_thread =
        [](Dwfl*, pid_t, void* argument, void** for_thread) {
          *for_thread = argument;
          return true;
        },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* value, void* argument) {
          const stopped_thread& thread = thread_behind(argument);
          if (!thread.holds(address)) return false;
          *value = thread.words[(address - thread.stack_pointer) / sizeof address];
          return true;
        },
    .set_initial_registers =
        [](Dwfl_Thread* state, void* argument) {
          const stopped_thread& thread = thread_behind(argument);
          dwfl_thread_state_register_pc(state, thread.program_counter);
          if (thread.frame_pointer) {
            dwfl_thread_state_registers(state, frame_register, 1, &*thread.frame_pointer);
          }
          return dwfl_thread_state_registers(state, stack_register, 1, &thread.stack_pointer);
        },
    .detach = nullptr,
    .thread_detach = nullptr};

int add_frame(Dwfl_Frame* frame, void* argument) {
  call_stack& found = thread_behind(argument).found;
  Dwarf_Addr address = 0;
  if (!dwfl_frame_pc(frame, &address, nullptr)) return DWARF_CB_ABORT;
  if (dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), address) == nullptr) {
    return DWARF_CB_ABORT;
  }
  found.push_back(address - 1);  // just past a call, or past the system call
  return found.size() == deepest_stack ? DWARF_CB_ABORT : DWARF_CB_OK;
}

call_stack unwind(stopped_thread& thread, Dwfl* session) {
  thread.found.clear();
  dwfl_getthread_frames(session, thread.id, add_frame, &thread);
  thread.reached_the_start = thread.found.size() == deepest_stack ||
                             (!thread.found.empty() && thread.found.back() == thread.start);
  return thread.found;
}

/// Whether the word at `at` looks like a saved frame pointer, with a return address after it.
bool looks_like_a_frame(const stopped_thread& thread, std::size_t at, Dwfl* session) {
  return thread.holds(thread.words[at]) && thread.words[at] > thread.address_of(at) &&
         dwfl_addrmodule(session, thread.words[at + 1]) != nullptr;
}

/// Code that keeps a frame pointer cannot be unwound without it, so the likely ones get a try. What
/// is left over from an earlier call mostly leads nowhere, or else into the true stack by a detour.
/// The first that gets as far as the thread's start is taken.
call_stack unwind_by_guessing(stopped_thread& thread, Dwfl* session) {
  call_stack certain = unwind(thread, session);
  int guesses = 0;
  for (std::size_t at = 0; at + 1 < thread.words.size() && !thread.reached_the_start; ++at) {
    if (!looks_like_a_frame(thread, at, session)) continue;
    if (++guesses > max_guesses) break;
    thread.frame_pointer = thread.address_of(at);
    unwind(thread, session);
  }
  return thread.reached_the_start ? thread.found : certain;
}

/// "running", or else a call's number and arguments, the stack pointer and the program counter.
std::vector<std::string> system_call_of(pid_t thread) {
  std::ifstream file(fmt::format("/proc/self/task/{}/syscall", thread));
  return {std::istream_iterator<std::string>(file), {}};
}

bool is_runnable(pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", thread)), line);
  return line.empty() || line.contains(") R ");
}

}  // namespace

std::optional<call_stack> stack_of_blocked(pid_t thread, const program_image& image) {
  const std::vector<std::string> fields = system_call_of(thread);
  if (fields.size() < 3) {
    // A process that has changed its user may not read that file.
    if (!fields.empty() || is_runnable(thread)) return std::nullopt;
    return call_stack();
  }
  const auto from_the_end = [&](std::size_t back) {
    return std::strtoull(fields[fields.size() - back].c_str(), nullptr, 16);
  };
  stopped_thread stopped{
      .id = thread, .stack_pointer = from_the_end(2), .program_counter = from_the_end(1)};

  const descriptor memory(open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
  stopped.words.resize(max_stack_words);
  const ssize_t got =
      pread(memory.number(), stopped.words.data(), max_stack_words * sizeof(Dwarf_Word),
            static_cast<off_t>(stopped.stack_pointer));
  if (got <= 0 ||
      !dwfl_attach_state(image.session(), nullptr, getpid(), &from_the_copy, &stopped)) {
    return call_stack();
  }
  stopped.words.resize(static_cast<std::size_t>(got) / sizeof(Dwarf_Word));
  return unwind_by_guessing(stopped, image.session());
}

}  // namespace pinshard::detail
