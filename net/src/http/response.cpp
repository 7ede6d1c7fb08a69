// Builds a response, and keeps out of its header whatever would break it.
#include <pinshard/net/http/response.hpp>

#include "../text.hpp"
#include "syntax.hpp"
#include "text_cursor.hpp"

#include <fmt/core.h>

namespace pinshard::http {
namespace {

using namespace detail::http1;

using namespace std::string_view_literals;

/// What is wrong with the field, or null.
const char* complaint_about(std::string_view name, std::string_view value) noexcept {
  if (!is_token(name)) return "its name is not a token";
  if (!consists_of<chars::value>(value)) {
    return "its value has a line break or another control character";
  }
  if (is_named(name, "content-length") || is_named(name, "transfer-encoding")) {
    return "the server writes that one itself";
  }
  return nullptr;
}

/// The value is left out of the message, since it may be a secret.
[[gnu::cold]] error flaw_of_field(std::string_view name, const char* complaint) {
  return {errc::invalid_argument, fmt::format("a response cannot have the field {}: {}",
                                              detail::in_quotes(name), complaint)};
}

}  // namespace

response::response(int status, std::string_view content_type, buffer body)
    : status_(status), body_(std::move(body)) {
  if (content_type.empty()) return;
  if (!consists_of<chars::value>(content_type)) [[unlikely]] {
    add_header("Content-Type", content_type);  // which records the flaw
  } else if (!content_type.contains('/')) [[unlikely]] {
    flaw_ = flaw_of_field("Content-Type", "it has no '/': the type goes before the body");
  } else {
    fields_ = joined("Content-Type: "sv, content_type, crlf);
  }
}

response::response(int status, std::string_view content_type, body_source source,
                   std::optional<std::uint64_t> length)
    : response(status, content_type, buffer()) {
  detail::require(source != nullptr, "a streamed response needs a function that writes its body");
  streamed_ = std::make_unique<streamed_body>(std::move(source), length);
}

std::optional<std::string_view> response::header(std::string_view name) const noexcept {
  return find_field(fields_.text(), name);
}

void response::set_header(std::string_view name, std::string_view value) {
  const buffer before = std::move(fields_);  // the arguments may lead into it
  fields_ = {};
  has_date_ = closes_ = false;
  for (std::string_view lines = before.text(); !lines.empty();) {
    const field kept = take_field(lines);
    if (!same_word(kept.name, name)) add_header(kept.name, kept.value);
  }
  add_header(name, value);
}

void response::add_header(std::string_view name, std::string_view value) {
  if (const char* complaint = complaint_about(name, value)) [[unlikely]] {
    if (!flaw_) flaw_ = flaw_of_field(name, complaint);
    return;
  }
  has_date_ = has_date_ || is_named(name, "date");
  closes_ = closes_ || (is_named(name, "connection") && list_has(value, "close"));
  buffer line = joined(name, ": "sv, value, crlf);
  if (fields_.empty()) {
    fields_ = std::move(line);
  } else {
    fields_.append(line.bytes());
  }
}

response text(std::string_view body, int status) {
  return {status, "text/plain; charset=utf-8", body};
}

response html(std::string_view body, int status) {
  return {status, "text/html; charset=utf-8", body};
}

response json(std::string_view body, int status) {
  return {status, "application/json", body};
}

response redirect(std::string_view location, int status) {
  response answer(status);
  answer.add_header("Location", location);
  return answer;
}

}  // namespace pinshard::http
