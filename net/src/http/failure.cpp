// Errors that carry the status with which they are answered.
#include "status.hpp"

#include <fmt/core.h>

namespace pinshard {
namespace {

class status_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "http"; }
  [[nodiscard]] std::string message(int status) const override {
    return detail::http1::describe(status);
  }
};

const status_category statuses;

}  // namespace

error http::failure(int status, std::string_view reason) {
  if (status < 400 || status > 599) {
    return {errc::invalid_argument,
            fmt::format("a failure's status must be from 400 to 599, and not {}", status)};
  }
  return {std::error_code(status, statuses), detail::http1::describe(status, reason)};
}

bool detail::http1::is_for_the_client(const error& failed) noexcept {
  return failed.code().category() == statuses;
}

http::response detail::http1::response_for(const error& failed) {
  const int status = failed.code().value();
  const std::string message = failed.message();
  // Before it is the context, which is for the log. That may quote anything, so the last one
  // counts.
  const std::size_t start = message.rfind(describe(status));
  if (start == std::string::npos) return stock_response(status);
  return http::text(message.substr(start) + "\n", status);
}

}  // namespace pinshard
