// Tells a file's content type from its name.
#pragma once

#include <pinshard/net/http/static_files.hpp>

#include <string_view>

namespace pinshard::detail::static_files {

/// An unknown extension gives a type that a browser saves and never runs.
[[nodiscard]] std::string_view content_type_of(std::string_view path,
                                               const http::static_files_options& options) noexcept;

}  // namespace pinshard::detail::static_files
