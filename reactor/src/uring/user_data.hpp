// What a submission carries for its completion to bring back.
#pragma once

#include <pinshard/reactor/detail/driver.hpp>

#include <cstdint>

namespace pinshard::detail::uring {

/// What a completion answers. It rides in the low bits of the operation's address.
enum class tag : std::uint8_t {
  plain,
  accept,
  receive,
  send,
  cancel,
  install,
  wake,
  file,
  ignored = plain,  // with no operation
};
inline constexpr std::uint64_t tag_mask = 7;
static_assert(alignof(operation) > tag_mask);

inline std::uint64_t user_data_of(operation* request, tag kind) noexcept {
  return reinterpret_cast<std::uintptr_t>(request) | static_cast<std::uint64_t>(kind);
}

}  // namespace pinshard::detail::uring
