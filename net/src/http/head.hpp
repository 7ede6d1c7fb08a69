// A request's line and header: where they end, and what they mean.
#pragma once

#include "../request_limits.hpp"
#include "status.hpp"

#include <pinshard/net/http/server.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <optional>
#include <string_view>

namespace pinshard::detail::http1 {

/// The views lead into the bytes that were parsed.
struct request_head {
  std::string_view method;
  std::string_view target;
  std::string_view path;
  std::string_view query;
  std::string_view host;
  std::string_view fields;                  // their lines, as they came
  std::optional<std::uint64_t> length = 0;  // nothing if the body is chunked
  bool http_1_0 = false;
  bool keep_alive = false;
  bool expects_continue = false;
};

using head_size = std::expected<std::size_t, refusal>;

/// Finds the end of one head in input that grows, and looks at each byte only once.
class head_scanner {
 public:
  /// The size of the head that `input` begins with, or 0 if it has not all come.
  head_size scan(std::string_view input, const request_limits& limits) noexcept;

 private:
  [[nodiscard]] std::optional<refusal> check_size(const request_limits& limits) const noexcept;

  std::size_t scanned_ = 0;
  std::size_t line_size_ = 0;  // of the request line with its ending, once that has come
};

/// Parses the head that `input` begins with, whatever its size. One that has not all come is
/// refused like a malformed one. `into` must be new.
[[nodiscard]] head_size parse_head(std::string_view input, request_head& into) noexcept;

/// Both of them: the size of the head, or 0 if it has not all come. A head that parses and is
/// within both limits needs no scan, so that most are looked at only once.
[[nodiscard]] inline head_size read_head(std::string_view input, const request_limits& limits,
                                         request_head& into) noexcept {
  const head_size parsed = parse_head(input, into);
  if (parsed && *parsed <= std::min(limits.line_limit, limits.header_limit)) [[likely]] {
    return *parsed;
  }
  const head_size scanned = head_scanner().scan(input, limits);
  if (scanned.value_or(0) != 0) return parsed;
  into = {};
  return scanned;
}

/// Fills in the path and the query from the target, and the host too if the target names one. Says
/// whether the target is well formed.
[[nodiscard]] bool interpret_target(request_head& head) noexcept;
/// Passes over as much as makes a host with an optional port, which may be nothing.
[[nodiscard]] const char* skip_host(const char* at, const char* end) noexcept;

}  // namespace pinshard::detail::http1
