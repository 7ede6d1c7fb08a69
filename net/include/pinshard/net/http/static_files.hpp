// A handler that serves the files of one folder.
#pragma once

#include <pinshard/net/http/handler.hpp>

#include <functional>
#include <map>
#include <string>

namespace pinshard::http {

struct static_files_options {
  /// The file that stands for its folder. With none, a folder gets 404.
  std::string index = "index.html";
  /// Whether to serve what has a name that begins with a dot, such as .git or .well-known.
  bool dot_files = false;
  /// The value of Cache-Control, if there is to be one.
  std::string cache_control{};
  /// More content types, or others, by extension: {"gmi", "text/gemini"}.
  std::map<std::string, std::string, std::less<>> content_types{};
};

/// Answers GET and HEAD with the regular files beneath `folder`, with validators and ranges as in
/// RFC 9110. No path and no symbolic link leads out of the folder. Under a route that ends in
/// `{name...}` that part names the file, and otherwise the whole path does.
///
/// It fails if `folder` is not one. To find that out it blocks, so call it when the program starts.
result<handler> static_files(const std::string& folder, static_files_options options = {});

}  // namespace pinshard::http
