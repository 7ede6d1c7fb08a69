// The phrases of RFC 9110 section 15 and RFC 6585.
#include "status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace pinshard::detail::http1 {
namespace {

struct named_status {
  int code;
  std::string_view phrase;
};

constexpr auto statuses = std::to_array<named_status>({
    {200, "OK"},
    {201, "Created"},
    {202, "Accepted"},
    {203, "Non-Authoritative Information"},
    {204, "No Content"},
    {205, "Reset Content"},
    {206, "Partial Content"},
    {300, "Multiple Choices"},
    {301, "Moved Permanently"},
    {302, "Found"},
    {303, "See Other"},
    {304, "Not Modified"},
    {307, "Temporary Redirect"},
    {308, "Permanent Redirect"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {402, "Payment Required"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {406, "Not Acceptable"},
    {407, "Proxy Authentication Required"},
    {408, "Request Timeout"},
    {409, "Conflict"},
    {410, "Gone"},
    {411, "Length Required"},
    {412, "Precondition Failed"},
    {413, "Content Too Large"},
    {414, "URI Too Long"},
    {415, "Unsupported Media Type"},
    {416, "Range Not Satisfiable"},
    {417, "Expectation Failed"},
    {421, "Misdirected Request"},
    {422, "Unprocessable Content"},
    {426, "Upgrade Required"},
    {428, "Precondition Required"},
    {429, "Too Many Requests"},
    {431, "Request Header Fields Too Large"},
    {500, "Internal Server Error"},
    {501, "Not Implemented"},
    {502, "Bad Gateway"},
    {503, "Service Unavailable"},
    {504, "Gateway Timeout"},
    {505, "HTTP Version Not Supported"},
});

constexpr std::string_view find_phrase(int status) noexcept {
  const auto* found = std::ranges::find(statuses, status, &named_status::code);
  return found != statuses.end() ? found->phrase : "";
}

struct line {
  std::array<char, 47> text;
  std::uint8_t size;
};

constexpr auto status_lines = [] {
  std::array<line, max_status - min_status + 1> lines{};
  for (int status = min_status; status <= max_status; ++status) {
    line& each = lines.at(static_cast<std::size_t>(status - min_status));
    const auto put = [&](std::string_view part) {
      for (const char letter : part) each.text.at(each.size++) = letter;
    };
    put("HTTP/1.1 ");
    for (const int unit : {100, 10, 1}) {
      each.text.at(each.size++) = static_cast<char>('0' + (status / unit % 10));
    }
    put(" ");
    put(find_phrase(status));
    put("\r\n");
  }
  return lines;
}();

}  // namespace

std::string_view phrase_for(int status) noexcept {
  return find_phrase(status);
}

std::string_view status_line(int status) noexcept {
  const line& found = status_lines[static_cast<std::size_t>(status - min_status)];
  return {found.text.data(), found.size};
}

std::string describe(int status, std::string_view reason) {
  const std::string_view colon = reason.empty() ? "" : ": ";
  return fmt::format("{} {}{}{}", status, phrase_for(status), colon, reason);
}

http::response stock_response(int status, std::string_view reason) {
  return http::text(describe(status, reason) + "\n", status);
}

}  // namespace pinshard::detail::http1
