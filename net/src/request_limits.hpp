// The limits of http::server_options, with none left unset.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <cstddef>
#include <cstdint>

namespace pinshard::detail {

struct request_limits {
  /// The range of line_limit and of header_limit.
  static constexpr std::size_t min_head = 64;
  static constexpr std::size_t max_head = std::size_t{16} << 20U;

  std::size_t line_limit = std::size_t{16} * 1024;
  std::size_t header_limit = std::size_t{64} * 1024;
  std::uint64_t body_limit = std::uint64_t{64} << 20U;
  duration header_timeout = 30s;
  duration body_timeout = 30s;
  std::uint64_t min_body_rate = 256;
};

}  // namespace pinshard::detail
