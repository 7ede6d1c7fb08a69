// Checks the parts of a request, and puts them together.
#include "request.hpp"

#include "../../common/refusal.hpp"
#include "../text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

/// RFC 9110 section 5.6.2.
bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").contains(static_cast<char>(letter));
  });
}

bool is_control(unsigned char letter) {
  return std::iscntrl(letter) != 0 && letter != '\t';
}

bool is_visible_ascii(unsigned char letter) {
  return letter > ' ' && letter <= '~';
}

/// Servers may refuse these without a length, even if there is no body.
bool usually_has_body(std::string_view method) {
  return method == "POST" || method == "PUT" || method == "PATCH";
}

}  // namespace

result<std::string> parse_method(std::string_view text) {
  if (!is_token(text)) return refusal("{:?} is not a method, such as GET", text);
  return std::string(text);
}

result<std::string> parse_path(std::string_view text) {
  if (!text.starts_with('/')) return refusal("the path {:?} must start with /", text);
  if (!std::ranges::all_of(text, is_visible_ascii)) {
    return refusal("the path {:?} must be percent-encoded: write a space as %20", text);
  }
  // A fragment is for the client alone.
  return std::string(text.substr(0, text.find('#')));
}

result<header> parse_header(std::string_view text) {
  if (std::ranges::any_of(text, is_control)) {
    return refusal("{:?} has a line break or another control character", text);
  }
  const std::size_t colon = text.find(':');
  const std::string_view name = text.substr(0, colon);
  if (colon == std::string_view::npos || !is_token(name)) {
    return refusal("{:?} is not a header: write NAME: VALUE", text);
  }
  if (same_word(name, "Content-Length") || same_word(name, "Transfer-Encoding")) {
    return refusal("leave {} out: the length of the body is sent for you", name);
  }
  return header{.name = std::string(name), .value = std::string(trimmed(text.substr(colon + 1)))};
}

result<std::string> parse_body(std::string_view text, std::string_view folder) {
  if (!text.starts_with('@')) return std::string(text);
  const std::string_view name = text.substr(1);
  return read_file(fmt::format("{}{}", name.starts_with('/') ? "" : folder, name));
}

std::vector<header> with_defaults(std::span<const header> own, std::span<const header> defaults) {
  std::vector<header> all;
  for (const header& usual : defaults) {
    const auto replaces = [&](const header& given) { return same_word(given.name, usual.name); };
    if (std::ranges::none_of(own, replaces)) all.push_back(usual);
  }
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

std::string serialise(const http_request& request) {
  std::string text = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.path);
  for (const auto& [name, value] : request.headers) text += fmt::format("{}: {}\r\n", name, value);
  const std::string_view body = request.body ? *request.body : std::string_view();
  if (request.body || usually_has_body(request.method)) {
    text += fmt::format("Content-Length: {}\r\n", body.size());
  }
  text.append("\r\n").append(body);
  return text;
}

}  // namespace load
