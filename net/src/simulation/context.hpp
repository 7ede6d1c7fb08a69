// A stack of its own, to which the thread can switch.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <span>

namespace pinshard::detail::simulation {

/// For one thread. It tells the sanitizers of every switch, if the program has any.
class context {
 public:
  /// Stands for whatever the calling thread runs on now.
  context() noexcept;
  /// `entry` begins with arrive(), and ends with leave_for().
  explicit context(void (*entry)());
  context(context&&) = delete;
  context& operator=(context&&) = delete;
  ~context();

  /// Returns when another switches back to this one.
  void switch_to(context& next) noexcept;
  [[noreturn]] void leave_for(context& next) noexcept;
  void arrive() noexcept;

  /// It will never run again, nor be destroyed. What it points to is then not reported as leaked.
  void abandon() const noexcept;

 private:
  void announce(context& next, bool returns) noexcept;

  /// What the C++ runtime keeps for each thread (Itanium C++ ABI, section 2.2.2).
  struct exception_state {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };
  static exception_state& exceptions_of_thread() noexcept;

  ucontext_t registers_{};
  std::span<std::byte> stack_;
  bool owns_stack_ = false;
  exception_state exceptions_;
  context* came_from_ = nullptr;
  void* asan_frames_ = nullptr;
  void* tsan_fiber_ = nullptr;
};

}  // namespace pinshard::detail::simulation
