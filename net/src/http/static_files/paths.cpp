// Allows one spelling of each path. That is not what keeps a request in the folder, which the open
// does. It keeps "/public/../private" and "/private%2Fa" from getting round a route that guards.
#include "paths.hpp"

#include "../syntax.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pinshard::detail::static_files {
namespace {

/// What the route's final `{name...}` stands for, or else the whole path.
std::string decoded_rest(const http::request& asked) {
  constexpr std::string_view ending = "...}";
  std::string_view route = asked.route();
  if (!route.ends_with(ending)) return http1::decode_path(asked.path().substr(1));
  route.remove_suffix(ending.size());
  return asked.parameter(route.substr(route.rfind('{') + 1));
}

/// A browser reads a backslash as a slash, and drops a tab.
void append_safely(std::string& target, std::string_view text) {
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte <= ' ' || byte > '~' || letter == '\\') {
      target += fmt::format("%{:02X}", byte);
    } else {
      target += letter;
    }
  }
}

}  // namespace

std::optional<std::string> wanted_path(const http::request& asked, bool dot_files) {
  const std::string_view sent = asked.path();
  if (!sent.starts_with('/') || sent.contains("%2f") || sent.contains("%2F")) return std::nullopt;
  std::string path = decoded_rest(asked);
  if (path.contains('\0')) return std::nullopt;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view name = http1::take_until(rest, '/');
    if (name.empty() || name == "." || name == "..") return std::nullopt;
    if (name.starts_with('.') && !dot_files) return std::nullopt;
  }
  return path;
}

std::string target_with_slash(const http::request& asked) {
  std::string_view path = asked.path();
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  std::string target = "/";
  append_safely(target, path);
  target += '/';
  const std::string_view sent = asked.target();
  append_safely(target, sent.substr(std::min(sent.find('?'), sent.size())));
  return target;
}

}  // namespace pinshard::detail::static_files
