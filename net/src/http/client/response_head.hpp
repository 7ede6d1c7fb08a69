// A response's status line and header: where they end, and what they mean.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pinshard::detail::http1 {

/// The views lead into the bytes that were parsed.
struct response_head {
  int status = 0;  // 100 to 599
  std::string_view reason;
  std::string_view fields;              // their lines, for find_field() and take_field()
  std::optional<std::uint64_t> length;  // what Content-Length says, even if no body follows
  bool chunked = false;                 // with neither, a body ends with the connection
  bool http_1_0 = false;
  bool keep_alive = false;

  /// Whatever the fields say: RFC 9112 section 6.3.
  [[nodiscard]] bool has_body(std::string_view method) const noexcept {
    return status >= 200 && status != 204 && status != 304 && method != "HEAD";
  }
};

/// Reads one head after another from input that grows. It does no I/O and holds no bytes.
class response_parser {
 public:
  static constexpr std::size_t usual_limit = std::size_t{64} * 1024;

  /// `limit` is for a whole head, with its empty line.
  explicit response_parser(std::size_t limit = usual_limit) noexcept : limit_(limit) {}

  /// The size of the head that `input` begins with, which is then in `into`. If it has not all
  /// come this gives 0, and the next call must have the same input with more at its end.
  /// It fails with errc::protocol_error or errc::limit_exceeded, and quotes none of the input.
  result<std::size_t> parse(std::string_view input, response_head& into);

 private:
  result<std::size_t> find_end(std::string_view input);

  std::size_t limit_;
  std::size_t scanned_ = 0;
};

}  // namespace pinshard::detail::http1
