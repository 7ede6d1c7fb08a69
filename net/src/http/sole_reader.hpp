// Catches two tasks that read one body at once.
#pragma once

#include <pinshard/reactor/detail/require.hpp>

#include <utility>

namespace pinshard::detail::http1 {

/// Holds `flag` up while it lives, and asserts with `misuse` if it is up already.
class sole_reader {
 public:
  sole_reader(bool& flag, const char* misuse) noexcept : flag_(&flag) {
    require(!std::exchange(flag, true), misuse);
  }
  sole_reader(sole_reader&&) = delete;
  sole_reader& operator=(sole_reader&&) = delete;
  ~sole_reader() { *flag_ = false; }

 private:
  bool* flag_;
};

}  // namespace pinshard::detail::http1
