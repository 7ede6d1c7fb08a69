// Compares a request's conditions with a file's tag and date.
#include "conditions.hpp"

#include "../syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace pinshard::detail::static_files {
namespace {

enum class comparison : bool { strong, weak };

/// A tag may hold commas, so the list is split at its quotes. What follows a flaw is ignored.
bool list_matches(std::string_view list, std::string_view tag, comparison how) noexcept {
  if (list == "*") return true;
  for (;;) {
    list.remove_prefix(std::min(list.find_first_not_of(", \t"), list.size()));
    const bool weak = list.starts_with("W/");
    if (weak) list.remove_prefix(2);
    const std::size_t end = list.find('"', 1);
    if (!list.starts_with('"') || end == std::string_view::npos) return false;
    if (list.starts_with(tag) && (!weak || how == comparison::weak)) return true;
    list.remove_prefix(end + 1);
  }
}

}  // namespace

// The tag leaves out the inode, so that copies on several machines agree. The date may not be in
// the future: section 8.8.2.1.
validators::validators(const file_status& status, date now)
    : tag_(fmt::format("\"{:x}-{:x}\"",
                       static_cast<std::uint64_t>(status.modified.time_since_epoch().count()),
                       status.size)),
      modified_(std::min(std::chrono::floor<std::chrono::seconds>(status.modified), now)),
      now_(now) {}

/// In the order of section 13.2.2: a date counts only where there is no tag.
std::optional<int> validators::status_instead(const http::request& asked) const {
  if (const auto wanted = whole_field(asked, "If-Match")) {
    if (!list_matches(*wanted, tag_, comparison::strong)) return 412;
  } else if (const auto since = date_in(asked, "If-Unmodified-Since")) {
    if (modified_ > *since) return 412;
  }
  if (const auto known = whole_field(asked, "If-None-Match")) {
    if (list_matches(*known, tag_, comparison::weak)) return 304;
  } else if (const auto since = date_in(asked, "If-Modified-Since")) {
    if (modified_ <= *since) return 304;
  }
  return std::nullopt;
}

/// A date proves nothing until its second is over, since the file may change again within it.
bool validators::allow_range(const http::request& asked) const {
  const std::optional<std::string> version = whole_field(asked, "If-Range");
  if (!version || *version == tag_) return true;
  return modified_ < now_ && parse_date(*version, now_) == modified_;
}

std::optional<date> validators::date_in(const http::request& asked, std::string_view name) const {
  const std::optional<std::string> text = whole_field(asked, name);
  return text ? parse_date(*text, now_) : std::nullopt;
}

std::optional<std::string> whole_field(const http::request& asked, std::string_view name) {
  if (!asked.header(name)) return std::nullopt;
  std::string list;
  for (const http::field& each : asked.headers()) {
    if (http1::same_word(each.name, name)) list.append(list.empty() ? "" : ", ").append(each.value);
  }
  return list;
}

}  // namespace pinshard::detail::static_files
