// Takes a target apart.
#include "url.hpp"

#include "../common/refusal.hpp"
#include "http/request.hpp"
#include "text.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

constexpr std::string_view scheme_mark = "://";

struct spelling {
  std::string_view name;
  scheme kind;
  bool secure;
};

constexpr auto spellings = std::to_array<spelling>({
    {"tcp", scheme::echo, false},
    {"tls", scheme::echo, true},
    {"http", scheme::http, false},
    {"https", scheme::http, true},
    {"ws", scheme::websocket, false},
    {"wss", scheme::websocket, true},
});

error malformed(std::string_view text) {
  return refusal(
      "{:?} is not a target: write tcp://HOST:PORT, tls://HOST:PORT, unix:PATH, or a URL that "
      "begins with http://, https://, ws:// or wss://",
      text);
}

/// The colons of an IPv6 address are inside its brackets.
bool has_port(std::string_view authority) {
  return authority.contains(':') && !authority.ends_with(']');
}

result<url> split(std::string_view text) {
  const std::size_t mark = text.find(scheme_mark);
  if (mark == std::string_view::npos) return malformed(text);
  const auto known = std::ranges::find_if(
      spellings, [&](const spelling& each) { return same_word(text.substr(0, mark), each.name); });
  std::string_view rest = text.substr(mark + scheme_mark.size());
  const std::string authority(rest.substr(0, rest.find_first_of("/?#")));
  rest.remove_prefix(authority.size());

  // No lookup vets the host of a Unix socket, and it goes into a header.
  const auto is_visible = [](unsigned char letter) { return std::isgraph(letter) != 0; };
  if (known == spellings.end() || authority.empty() ||
      !std::ranges::all_of(authority, is_visible)) {
    return malformed(text);
  }
  url target{.kind = known->kind, .secure = known->secure, .authority = authority};
  if (target.kind == scheme::echo) {
    if (!rest.empty() && rest != "/") return malformed(text);
    return target;
  }
  if (authority.contains('@')) {
    return refusal("a target cannot hold a user's name: give an Authorization header instead");
  }
  auto path = parse_path(fmt::format("{}{}", rest.starts_with('/') ? "" : "/", rest));
  if (!path) return path.error();
  target.path = *std::move(path);
  return target;
}

result<address> look_up(const url& target) {
  if (target.kind == scheme::echo || has_port(target.authority)) {
    return address::resolve_blocking(target.authority);
  }
  return address::resolve_blocking(target.authority + (target.secure ? ":443" : ":80"));
}

}  // namespace

result<url> url::parse(std::string_view text, const std::optional<address>& unix_socket) {
  if (text.starts_with("unix:")) {
    if (unix_socket) return refusal("the target names a socket already: leave out --unix-socket");
    const auto server = address::parse(text);
    if (!server) return server.error();
    return url{.server = *server};
  }
  auto target = split(text);
  if (!target) return target;
  if (unix_socket) {
    target->server = *unix_socket;
    return target;
  }
  const auto server = look_up(*target);
  if (!server) return server.error();
  if (server->family() == address_family::any || server->port() == 0) return malformed(text);
  target->server = *server;
  return target;
}

std::string url::host() const {
  if (authority.starts_with('[')) return authority.substr(1, authority.find_first_of("%]") - 1);
  return authority.substr(0, authority.find(':'));
}

std::string url::to_string() const {
  if (kind == scheme::echo && !secure) return (is_unix() ? "" : "tcp://") + server.to_string();
  const auto own = std::ranges::find_if(spellings, [this](const spelling& each) {
    return each.kind == kind && each.secure == secure;
  });
  return fmt::format("{}://{}{}", own->name, authority, path);
}

}  // namespace load
