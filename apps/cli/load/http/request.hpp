// An HTTP request as the user describes it, in flags or in a file.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace load {

struct header {
  std::string name;
  std::string value;
};

struct http_request {
  std::string method;
  std::string path;  ///< With the query.
  std::vector<header> headers{};
  std::optional<std::string> body{};
  std::uint64_t weight = 1;
};

// These refuse whatever would change the framing of a request.
pinshard::result<std::string> parse_method(std::string_view text);
pinshard::result<std::string> parse_path(std::string_view text);
/// "Name: value".
pinshard::result<header> parse_header(std::string_view text);
/// The text itself, or for "@FILE" that file's bytes. A relative name starts from `folder`.
pinshard::result<std::string> parse_body(std::string_view text, std::string_view folder = {});

/// `own`, after those of `defaults` whose names it does not use.
[[nodiscard]] std::vector<header> with_defaults(std::span<const header> own,
                                                std::span<const header> defaults);

/// As it is sent.
[[nodiscard]] std::string serialise(const http_request& request);

}  // namespace load
