// The Range field: RFC 9110 section 14.
#pragma once

#include <cstdint>
#include <string_view>

namespace pinshard::detail::static_files {

/// Which bytes of a file to send, and with what status.
struct selection {
  int status = 200;  // or 206, or 416
  std::uint64_t first = 0;
  std::uint64_t length = 0;
};

/// A field that is empty or malformed selects the whole file. So does one with several ranges that
/// the file has, which a server may choose, and which no client can use to multiply the work.
[[nodiscard]] selection select_range(std::string_view field, std::uint64_t size) noexcept;

}  // namespace pinshard::detail::static_files
