// Forms, percent-encoding and HTML's entities.
#include <pinshard/net/http/encoding.hpp>

#include "syntax.hpp"

#include <pinshard/net/http/response.hpp>

#include <fmt/core.h>

namespace pinshard::http {

using namespace detail::http1;

result<std::vector<std::pair<std::string, std::string>>> parse_form(std::string_view text,
                                                                    std::size_t max_fields) {
  std::vector<std::pair<std::string, std::string>> all;
  while (!text.empty()) {
    std::string_view pair = take_until(text, '&');
    if (pair.empty()) continue;
    if (all.size() == max_fields) {
      return failure(413, fmt::format("the form has more than {} fields", max_fields));
    }
    const std::string_view name = take_until(pair, '=');
    all.emplace_back(decode_form(name), decode_form(pair));
  }
  return all;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const char small = to_lower(letter);
    if ((small >= 'a' && small <= 'z') || std::string_view("0123456789-._~").contains(letter)) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").contains(letter)) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace pinshard::http
