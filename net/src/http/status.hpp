// Status codes, and the answers that the server gives by itself.
#pragma once

#include <pinshard/net/http/response.hpp>

#include <optional>
#include <string>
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

/// Such as "400 Bad Request: the Host field is missing".
[[nodiscard]] std::string describe(int status, std::string_view reason = {});
/// That, as one line of plain text.
[[nodiscard]] http::response stock_response(int status, std::string_view reason = {});

/// Nothing unless it came from http::failure().
[[nodiscard]] std::optional<int> status_in(const error& failed) noexcept;
/// For one that did.
[[nodiscard]] http::response response_for(const error& failed);

}  // namespace pinshard::detail::http1
