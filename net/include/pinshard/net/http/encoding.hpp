// Takes users' text out of forms, and keeps it text in URLs and in pages.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinshard::http {

/// Every name and value of a query, or of a body of type application/x-www-form-urlencoded, decoded
/// and in order. They may hold any bytes. More than `max_fields` give an http::failure() of 413.
result<std::vector<std::pair<std::string, std::string>>> parse_form(std::string_view text,
                                                                    std::size_t max_fields = 1000);

/// For one segment of a path, or one name or value of a query. It leaves only letters, digits and
/// "-._~" as they are, so refuse "." and ".." yourself where they would be a segment.
[[nodiscard]] std::string percent_encode(std::string_view text);

/// For an element's text, or an attribute's value between quotes. Not for a script or a style.
[[nodiscard]] std::string escape_html(std::string_view text);

}  // namespace pinshard::http
