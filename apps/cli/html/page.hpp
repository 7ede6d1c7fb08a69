// The frame of a report: one web page that loads nothing from outside.
#pragma once

#include <pinshard/net/http/encoding.hpp>

#include <string>
#include <string_view>

namespace html {

using pinshard::http::escape_html;

/// `body` is markup already.
[[nodiscard]] std::string page(std::string_view title, std::string_view body);

}  // namespace html
