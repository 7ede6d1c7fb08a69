// Names the seed if a run takes the whole program down.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pinshard::detail::simulation {

/// "To replay it: ...", in one line.
[[nodiscard]] std::string how_to_replay(std::uint64_t seed);
/// For a program that has a command of its own for that, to which the seed is appended.
void replay_with(std::string_view command);

/// While it lives, an abort, a fault or a sanitizer's report on this thread is followed by the
/// note.
class crash_note {
 public:
  explicit crash_note(std::uint64_t seed);
  crash_note(crash_note&&) = delete;
  crash_note& operator=(crash_note&&) = delete;
  ~crash_note();

 private:
  std::string text_;
};

}  // namespace pinshard::detail::simulation
