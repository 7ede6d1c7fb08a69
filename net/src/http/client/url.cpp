// Takes a URL apart, and refuses any that two parties could read differently.
#include "url.hpp"

#include "../syntax.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <charconv>

namespace pinshard::detail::http1 {
namespace {

constexpr std::size_t longest_name = 254;  // with a final dot: RFC 1035 section 2.3.4

error bad_url(std::string_view flaw) {
  return {errc::invalid_argument, fmt::format("the URL {}", flaw)};
}

std::uint16_t usual_port(const url& place) noexcept {
  return place.secure ? 443 : 80;
}

std::string bracketed(const std::string& host) {
  return host.contains(':') ? fmt::format("[{}]", host) : host;
}

bool take_scheme(std::string_view& text, url& into) noexcept {
  const std::string_view scheme = take_until(text, ':');
  into.secure = same_word(scheme, "https") || same_word(scheme, "wss");
  into.websocket = same_word(scheme, "ws") || same_word(scheme, "wss");
  if (!(into.secure || into.websocket || same_word(scheme, "http"))) return false;
  if (!text.starts_with("//")) return false;
  text.remove_prefix(2);
  return true;
}

bool is_name_char(char letter) noexcept {
  return (letter >= 'a' && letter <= 'z') || is_one_of(chars::digit, letter) ||
         std::string_view("-._").contains(letter);
}

/// Leaves the port, with its colon.
result<> take_host(std::string_view& authority, url& into) {
  const bool ipv6 = authority.starts_with('[');
  if (ipv6 && !authority.contains(']')) return bad_url("has a '[' without a ']'");
  const std::size_t size = ipv6 ? authority.find(']') + 1 : authority.find(':');
  const std::string_view written = authority.substr(0, size);
  authority.remove_prefix(written.size());
  into.host = ipv6 ? written.substr(1, written.size() - 2) : written;
  std::ranges::transform(into.host, into.host.begin(), to_lower);

  if (into.host.empty()) return bad_url("has no host");
  if (ipv6) {
    in6_addr bytes{};
    if (::inet_pton(AF_INET6, into.host.c_str(), &bytes) == 1) return {};
    return bad_url("has something other than an IPv6 address in its brackets");
  }
  if (into.host.size() > longest_name) return bad_url("has a host whose name is too long");
  if (std::ranges::all_of(into.host, is_name_char)) return {};
  return bad_url("has a host with more than ASCII letters, digits, '-', '_' and '.'");
}

bool take_port(std::string_view text, url& into) noexcept {
  into.port = usual_port(into);
  if (text.empty() || text == ":") return true;
  const char* const end = text.data() + text.size();
  const auto number = std::from_chars(text.data() + 1, end, into.port);
  return text.starts_with(':') && number.ec == std::errc{} && number.ptr == end && into.port != 0;
}

std::string as_target(std::string_view text) {
  std::string target = text.starts_with('/') ? "" : "/";
  target.reserve(text.size() + 1);
  for (const char letter : take_until(text, '#')) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < 0x80) {
      target += letter;
    } else {
      target += fmt::format("%{:02X}", byte);
    }
  }
  return target;
}

}  // namespace

std::string url::authority() const {
  return port == usual_port(*this) ? bracketed(host) : fmt::format("{}:{}", bracketed(host), port);
}

std::string url::host_and_port() const {
  // "unix:80" would be the path of a Unix socket. A name means the same in any case.
  return fmt::format("{}:{}", host == "unix" ? "UNIX" : bracketed(host), port);
}

std::string url::origin() const {
  return fmt::format("{}{}://{}", websocket ? "ws" : "http", secure ? "s" : "", authority());
}

result<url> parse_url(std::string_view text) {
  if (text.size() > url::longest) {
    return bad_url(fmt::format("is longer than {} bytes", url::longest));
  }
  if (skip_few(chars::target, text.begin(), text.end()) != text.end()) {
    return bad_url("has a space or a control character, which must be percent-encoded");
  }
  url parsed;
  if (!take_scheme(text, parsed)) {
    return bad_url("does not begin with http://, https://, ws:// or wss://");
  }
  std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  text.remove_prefix(authority.size());
  if (authority.contains('@')) {
    return bad_url("has a user or a password, which belong in an Authorization field");
  }
  if (result<> host = take_host(authority, parsed); !host) return std::move(host).error();
  if (!take_port(authority, parsed)) return bad_url("has a port that is not from 1 to 65535");
  parsed.target = as_target(text);
  return parsed;
}

}  // namespace pinshard::detail::http1
