// One system call on a file, described so that a driver or a plain thread can make it.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

struct open_how;
struct statx;

namespace pinshard::detail {

/// Its result is what Linux's call gives, or a negated errno.
struct file_call {
  enum class kind : std::uint8_t { open, status, read, write, sync, close };

  kind what;
  /// For an open, the folder in which a relative path begins.
  int descriptor;

  // For an open.
  const char* path = nullptr;
  open_how* how = nullptr;

  // For a read or a write, of less than 2 GiB.
  std::span<std::byte> bytes{};
  std::uint64_t offset = 0;

  struct statx* status = nullptr;
};

}  // namespace pinshard::detail
