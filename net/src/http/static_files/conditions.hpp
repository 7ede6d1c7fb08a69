// Conditional requests: RFC 9110 section 13.
#pragma once

#include "dates.hpp"

#include <pinshard/net/http/request.hpp>
#include <pinshard/sched/file.hpp>

#include <optional>
#include <string>

namespace pinshard::detail::static_files {

/// What tells one version of a file from another.
class validators {
 public:
  validators(const file_status& status, date now);

  /// Strong, and with its quotes.
  [[nodiscard]] const std::string& tag() const noexcept { return tag_; }
  [[nodiscard]] date modified() const noexcept { return modified_; }

  /// 304 or 412, if a condition says that the file is not to be sent.
  [[nodiscard]] std::optional<int> status_instead(const http::request& asked) const;
  /// False if an If-Range names another version.
  [[nodiscard]] bool allow_range(const http::request& asked) const;

 private:
  [[nodiscard]] std::optional<date> date_in(const http::request& asked,
                                            std::string_view name) const;

  std::string tag_;
  date modified_;
  date now_;
};

/// The values of every field called `name`, as one list.
[[nodiscard]] std::optional<std::string> whole_field(const http::request& asked,
                                                     std::string_view name);

}  // namespace pinshard::detail::static_files
