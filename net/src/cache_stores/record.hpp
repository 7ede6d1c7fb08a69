// The bytes that both stores keep. docs/cache.md has the layout, which later releases must read.
#pragma once

#include <pinshard/sched/cache_store.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pinshard::detail {

/// Shards' clocks mean nothing to another machine, or after a restart.
using wall_time = std::chrono::sys_time<duration>;

struct record {
  std::string key;
  stored_value value;
};

inline constexpr std::size_t record_header_size = 56;
/// As much as Redis takes.
inline constexpr std::size_t largest_record = std::size_t{512} << 20;

[[nodiscard]] wall_time wall_now() noexcept;

[[nodiscard]] std::string encode_record(std::string_view key, const stored_value& value,
                                        wall_time when);

// These give the age at `when`, and fail with std::errc::bad_message.

result<record> decode_record(std::string_view bytes, wall_time when);
/// Needs only the header, and so cannot tell whether the rest is whole.
result<lifespan> decode_lifespan(std::string_view bytes, wall_time when);

[[nodiscard]] error bad_record(std::string why);

/// FNV-1a, of 64 bits.
[[nodiscard]] std::uint64_t checksum_of(std::string_view bytes) noexcept;

}  // namespace pinshard::detail
