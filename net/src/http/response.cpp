// Builds a response, and keeps out of its header whatever would break it.
#include <pinshard/net/http/response.hpp>

#include "../text.hpp"
#include "syntax.hpp"

#include <fmt/core.h>

namespace pinshard::http {
namespace {

using namespace detail::http1;

/// The value is left out of the message, since it may be a secret.
error check_field(std::string_view name, std::string_view value) {
  const char* complaint = nullptr;
  if (!is_token(name)) {
    complaint = "its name is not a token";
  } else if (!std::ranges::all_of(value, is_value_char)) {
    complaint = "its value has a line break or another control character";
  } else if (same_word(name, "Content-Length") || same_word(name, "Transfer-Encoding")) {
    complaint = "the server writes that one itself";
  } else {
    return {};
  }
  return {errc::invalid_argument, fmt::format("a response cannot have the field {}: {}",
                                              detail::in_quotes(name), complaint)};
}

}  // namespace

response::response(int status, std::string_view content_type, buffer body)
    : status_(status), body_(std::move(body)) {
  if (!content_type.empty()) add_header("Content-Type", content_type);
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
  if (error wrong = check_field(name, value)) [[unlikely]] {
    if (!flaw_) flaw_ = std::move(wrong);
    return;
  }
  has_date_ = has_date_ || same_word(name, "Date");
  closes_ = closes_ || (same_word(name, "Connection") && list_has(value, "close"));
  buffer line = joined(name, ": ", value, crlf);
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

}  // namespace pinshard::http
