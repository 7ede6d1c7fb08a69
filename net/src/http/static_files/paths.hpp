// From a request's target to a path within the folder, and back.
#pragma once

#include <pinshard/net/http/request.hpp>

#include <optional>
#include <string>

namespace pinshard::detail::static_files {

/// Decoded and relative. It is empty or ends in a slash if a folder is meant. Nothing if the
/// request spells it in a roundabout way, or asks for what is hidden.
[[nodiscard]] std::optional<std::string> wanted_path(const http::request& asked, bool dot_files);

/// The request's own target with a slash after the path, which no client can take for another host.
[[nodiscard]] std::string target_with_slash(const http::request& asked);

}  // namespace pinshard::detail::static_files
