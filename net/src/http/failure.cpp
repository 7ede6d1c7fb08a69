// Errors that carry the status with which they are answered.
#include "status.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pinshard {
namespace {

// A code is the status plus a multiple of the size of the client's text. That ends the error's
// message, and whatever error::during() has put before it is only for the log.
constexpr int size_unit = 1000;
constexpr std::size_t reason_limit = std::size_t{64} << 10U;

class status_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "http"; }
  [[nodiscard]] std::string message(int code) const override {
    return detail::http1::describe(code % size_unit);
  }
};

const status_category statuses;

}  // namespace

error http::failure(int status, std::string_view reason) {
  if (status < 400 || status > 599) {
    return {errc::invalid_argument,
            fmt::format("a failure's status must be from 400 to 599, and not {}", status)};
  }
  std::string text = detail::http1::describe(status, reason.substr(0, reason_limit));
  const int code = status + (static_cast<int>(text.size()) * size_unit);
  return {std::error_code(code, statuses), std::move(text)};
}

std::optional<int> detail::http1::status_in(const error& failed) noexcept {
  if (failed.code().category() != statuses) return std::nullopt;
  return failed.code().value() % size_unit;
}

http::response detail::http1::response_for(const error& failed) {
  const int status = failed.code().value() % size_unit;
  const auto size = static_cast<std::size_t>(failed.code().value() / size_unit);
  std::string text = failed.message();
  text.erase(0, text.size() - std::min(size, text.size()));
  // Somebody may have given the code a message of their own.
  if (!text.starts_with(describe(status))) return stock_response(status);
  return http::text(text + "\n", status);
}

}  // namespace pinshard
