// Where the bytes of a large buffer start.
#pragma once

#include <pinshard/reactor/buffer.hpp>

#include <cstddef>

namespace pinshard::detail {

/// From this size on, buffer::uninitialized starts on a cache line. Just after its header it would
/// mostly be 24 bytes into a page, and on AMD's Zen 3 the kernel's copy from one of its own pages
/// is five times slower to 8 to 24 bytes into another.
inline constexpr std::size_t smallest_aligned_buffer = 4096;
inline constexpr std::size_t buffer_alignment = 64;
/// The most that aligning skips.
inline constexpr std::size_t alignment_slack = buffer_alignment - alignof(block);

}  // namespace pinshard::detail
