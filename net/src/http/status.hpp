// Status codes, and the answers that the server gives by itself.
#pragma once

#include <pinshard/net/http/response.hpp>

#include <string_view>

namespace pinshard::detail::http1 {

/// Why the server will not take a request.
struct refusal {
  int status = 400;
  std::string_view reason;  // a literal
};

/// Such as "Not Found". Empty for a code that has none.
[[nodiscard]] std::string_view phrase_for(int status) noexcept;

inline constexpr int min_status = 200;
inline constexpr int max_status = 599;
/// With its ending. `status` must be within those two.
[[nodiscard]] std::string_view status_line(int status) noexcept;

/// Whether it came from http::failure().
[[nodiscard]] bool is_for_the_client(const error& failed) noexcept;

/// One line of plain text, such as "400 Bad Request: the Host field is missing".
[[nodiscard]] http::response stock_response(int status, std::string_view reason = {});

}  // namespace pinshard::detail::http1
