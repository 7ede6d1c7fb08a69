// Errors that carry the status with which they are answered.
#include "status.hpp"

#include <fmt/core.h>

namespace pinshard {
namespace {

class status_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "http"; }
  [[nodiscard]] std::string message(int status) const override {
    return fmt::format("{} {}", status, detail::http1::phrase_for(status));
  }
};

const status_category statuses;

}  // namespace

error http::failure(int status, std::string reason) {
  if (status < 400 || status > 599) {
    return {errc::invalid_argument,
            fmt::format("a failure's status must be from 400 to 599, and not {}", status)};
  }
  if (reason.empty()) reason = statuses.message(status);
  return {std::error_code(status, statuses), std::move(reason)};
}

int http::status_of(const error& failed) noexcept {
  return detail::http1::is_for_the_client(failed) ? failed.code().value() : 500;
}

bool detail::http1::is_for_the_client(const error& failed) noexcept {
  return failed.code().category() == statuses;
}

}  // namespace pinshard
