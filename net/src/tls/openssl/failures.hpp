// Puts OpenSSL's failures into words.
#pragma once

#include "handles.hpp"

#include <pinshard/reactor/error.hpp>

#include <string>
#include <string_view>

namespace pinshard::detail::tls {

// Both empty the thread's queue of errors.

/// Such as "ee key too small".
[[nodiscard]] std::string take_reason();
/// Why a connection has failed. `host` is the name that a client asked for.
error take_failure(const SSL& link, std::string_view host);

}  // namespace pinshard::detail::tls
