// Takes a target apart.
#include "url.hpp"

#include "http/request.hpp"
#include "text.hpp"

namespace load {
namespace {

using namespace pinshard;

constexpr std::string_view scheme_mark = "://";

error malformed(std::string_view text) {
  return refusal("{:?} is not a target: write tcp://HOST:PORT or http://HOST[:PORT][/PATH]", text);
}

/// The colons of an IPv6 address are inside its brackets.
bool has_port(std::string_view authority) {
  return authority.contains(':') && !authority.ends_with(']');
}

result<url> split(std::string_view text) {
  const std::size_t mark = text.find(scheme_mark);
  if (mark == std::string_view::npos) return malformed(text);
  const std::string_view name = text.substr(0, mark);
  std::string_view rest = text.substr(mark + scheme_mark.size());
  const std::string authority(rest.substr(0, rest.find_first_of("/?#")));
  rest.remove_prefix(authority.size());

  const auto is = [name](std::string_view known) { return same_word(name, known); };
  if (is("https") || is("ws") || is("wss")) {
    return refusal("{}:// is not supported yet: use http:// or tcp://", name);
  }
  if (authority.empty()) return malformed(text);
  if (is("tcp") && (rest.empty() || rest == "/")) return url{.authority = authority};
  if (!is("http")) return malformed(text);
  if (authority.contains('@')) {
    return refusal("a target cannot hold a user's name: give an Authorization header instead");
  }
  auto path = parse_path(fmt::format("{}{}", rest.starts_with('/') ? "" : "/", rest));
  if (!path) return path.error();
  return url{.kind = scheme::http, .authority = authority, .path = *std::move(path)};
}

}  // namespace

result<url> url::parse(std::string_view text) {
  auto target = split(text);
  if (!target) return target;
  const bool needs_port = target->is_http() && !has_port(target->authority);
  const auto server = address::resolve_blocking(target->authority + (needs_port ? ":80" : ""));
  if (!server) return server.error();
  if (server->kind() == address::family::any || server->port() == 0) return malformed(text);
  target->server = *server;
  return target;
}

std::string url::to_string() const {
  return is_http() ? "http://" + authority + path : "tcp://" + server.to_string();
}

}  // namespace load
