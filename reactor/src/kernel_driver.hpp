// What the drivers that talk to a real kernel have in common.
#pragma once

#include "buffer_alignment.hpp"

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/clock.hpp>

#include <sys/resource.h>

#include <cstddef>
#include <ctime>
#include <string>
#include <utility>

namespace pinshard::detail {

/// Without the detour of steady_clock, since every turn reads this.
inline time_point monotonic_time() noexcept {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time_point(std::chrono::seconds(time.tv_sec) + duration(time.tv_nsec));
}

/// A whole size class of the pool, and enough for a 16 KiB message with its framing.
inline constexpr std::size_t receive_buffer_size =
    (std::size_t{20} * 1024) - block::overhead - alignment_slack;

/// The first `size` bytes of a receive buffer, which is then free for the next receive. A little
/// data is copied out; a lot takes the memory along, and fresh memory fills the gap.
inline buffer take_received(buffer& filled, std::size_t size) {
  // So a buffer that a task keeps never wastes more than three quarters of its memory.
  if (size <= receive_buffer_size / 4) return buffer(filled.bytes().first(size));
  buffer data = std::exchange(filled, buffer::uninitialized(receive_buffer_size));
  data.remove_suffix(receive_buffer_size - size);
  return data;
}

inline std::string soft_limit(int resource, rlim_t unit) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? "unlimited" : std::to_string(limit.rlim_cur / unit);
}

inline std::string too_few_open_files() {
  return "the limit on open files (" + soft_limit(RLIMIT_NOFILE, 1) +
         ") is too low to start: raise it with ulimit -n";
}

}  // namespace pinshard::detail
