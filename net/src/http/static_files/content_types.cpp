// The content types of the files that web sites are made of.
#include "content_types.hpp"

#include "../syntax.hpp"

#include <array>

namespace pinshard::detail::static_files {
namespace {

struct known_type {
  std::string_view extension;
  std::string_view type;
};

constexpr std::string_view unknown_type = "application/octet-stream";

constexpr auto known_types = std::to_array<known_type>({
    {"avif", "image/avif"},
    {"css", "text/css; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8"},
    {"gif", "image/gif"},
    {"gz", "application/gzip"},
    {"htm", "text/html; charset=utf-8"},
    {"html", "text/html; charset=utf-8"},
    {"ico", "image/vnd.microsoft.icon"},
    {"jpeg", "image/jpeg"},
    {"jpg", "image/jpeg"},
    {"js", "text/javascript; charset=utf-8"},
    {"json", "application/json"},
    {"map", "application/json"},
    {"md", "text/markdown; charset=utf-8"},
    {"mjs", "text/javascript; charset=utf-8"},
    {"mp3", "audio/mpeg"},
    {"mp4", "video/mp4"},
    {"ogg", "audio/ogg"},
    {"otf", "font/otf"},
    {"pdf", "application/pdf"},
    {"png", "image/png"},
    {"svg", "image/svg+xml"},
    {"ttf", "font/ttf"},
    {"txt", "text/plain; charset=utf-8"},
    {"wasm", "application/wasm"},
    {"wav", "audio/wav"},
    {"webm", "video/webm"},
    {"webmanifest", "application/manifest+json"},
    {"webp", "image/webp"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"xml", "application/xml"},
    {"zip", "application/zip"},
});

}  // namespace

std::string_view content_type_of(std::string_view path,
                                 const http::static_files_options& options) noexcept {
  const std::size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] != '.') return unknown_type;
  const std::string_view wanted = path.substr(dot + 1);
  for (const auto& [extension, type] : options.content_types) {
    if (http1::same_word(extension, wanted)) return type;
  }
  for (const auto& [extension, type] : known_types) {
    if (http1::same_word(extension, wanted)) return type;
  }
  return unknown_type;
}

}  // namespace pinshard::detail::static_files
