// What both sides of the opening handshake need.
#pragma once

#include "endpoint.hpp"

#include <pinshard/net/http/request.hpp>

#include <string>

namespace pinshard::detail::ws {

inline constexpr std::string_view the_version = "13";

/// Every value of the field called `name`, joined as RFC 9110 section 5.3 allows for a list. A
/// field that may come only once is malformed after that, if it came twice.
[[nodiscard]] std::string values_of(std::span<const http::field> fields, std::string_view name);

/// Checks the options that a server and a client have in common.
result<terms> terms_from(std::optional<std::size_t> message_limit, duration close_timeout,
                         duration ping_interval, std::span<const std::string> protocols);

}  // namespace pinshard::detail::ws
