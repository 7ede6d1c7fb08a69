// The forms of a request's target: RFC 9112 section 3.2.
#include "head.hpp"
#include "syntax.hpp"

namespace pinshard::detail::http1 {
namespace {

bool is_digit(char letter) noexcept {
  return letter >= '0' && letter <= '9';
}

/// RFC 3986 section 3.2.2.
bool is_name_char(char letter) noexcept {
  const char lower = to_lower(letter);
  return is_digit(letter) || (lower >= 'a' && lower <= 'z') ||
         std::string_view(".-_~%!$&'()*+,;=").contains(letter);
}

bool is_literal_char(char letter) noexcept {
  return letter == ':' || is_name_char(letter);
}

/// Removes the scheme and the host, as a client sends them to a proxy, and gives the host.
std::optional<std::string_view> take_origin(std::string_view& target) noexcept {
  const std::string_view scheme = take_until(target, ':');
  if (!(same_word(scheme, "http") || same_word(scheme, "https")) || !target.starts_with("//")) {
    return std::nullopt;
  }
  target.remove_prefix(2);
  const std::string_view host = target.substr(0, target.find_first_of("/?"));
  target.remove_prefix(host.size());
  const bool named = !host.empty() && !host.starts_with(':');
  return named && is_host(host) ? std::optional(host) : std::nullopt;
}

}  // namespace

bool is_host(std::string_view text) noexcept {
  if (text.starts_with('[')) {
    if (!text.contains(']')) return false;
    if (!std::ranges::all_of(take_until(text, ']').substr(1), is_literal_char)) return false;
    if (!take_until(text, ':').empty()) return false;
  } else if (!std::ranges::all_of(take_until(text, ':'), is_name_char)) {
    return false;
  }
  return std::ranges::all_of(text, is_digit);
}

std::optional<refusal> interpret_target(request_head& head) noexcept {
  constexpr refusal malformed{400, "the target is malformed"};
  if (head.method == "CONNECT") return refusal{501, "this server makes no tunnels"};
  std::string_view rest = head.target;
  if (rest.contains('#')) return malformed;
  if (!rest.starts_with('/') && !(rest == "*" && head.method == "OPTIONS")) {
    const std::optional<std::string_view> host = take_origin(rest);
    if (!host) return malformed;
    head.host = *host;
  }
  head.path = take_until(rest, '?');
  head.query = rest;
  if (head.path.empty()) head.path = "/";
  // Not so the query, in which browsers leave a lone '%' as it was typed.
  if (!escapes_are_whole(head.path)) return malformed;
  return std::nullopt;
}

}  // namespace pinshard::detail::http1
