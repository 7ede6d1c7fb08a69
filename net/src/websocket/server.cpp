// The server's side of the opening handshake, by RFC 6455 section 4.2.
#include <pinshard/net/websocket/server.hpp>

#include "../http/reply.hpp"
#include "../http/syntax.hpp"
#include "handshake.hpp"
#include "keys.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/detail/invoke.hpp>

namespace pinshard::websocket {
namespace {

using namespace detail::http1;
using namespace detail::ws;

using fields = std::span<const http::field>;

http::response upgrade_required(std::string_view reason) {
  http::response refused = stock_response(426, reason);
  refused.add_header("Upgrade", "websocket");
  refused.add_header("Connection", "Upgrade");
  refused.add_header("Sec-WebSocket-Version", the_version);
  return refused;
}

bool may_connect(std::string_view origin, std::string_view host,
                 std::span<const std::string> allowed) {
  if (!allowed.empty()) {
    return std::ranges::any_of(
        allowed, [&](const std::string& each) { return each == "*" || same_word(each, origin); });
  }
  constexpr std::string_view after_scheme = "://";
  const std::size_t at = origin.find(after_scheme);
  return at != std::string_view::npos && same_word(origin.substr(at + after_scheme.size()), host);
}

std::optional<http::response> refusal_of(const http::request& asked, fields given,
                                         const server_options& settings) {
  if (asked.method() != "GET") {
    http::response refused = stock_response(405, "a WebSocket begins with GET");
    refused.add_header("Allow", "GET");
    return refused;
  }
  if (!list_has(values_of(given, "Upgrade"), "websocket")) {
    return upgrade_required("this is for WebSocket clients");
  }
  if (!list_has(values_of(given, "Connection"), "upgrade")) {
    return stock_response(400, "the Connection field does not name Upgrade");
  }
  if (values_of(given, "Sec-WebSocket-Version") != the_version) {
    return upgrade_required("Sec-WebSocket-Version must be 13");
  }
  if (!is_handshake_key(values_of(given, "Sec-WebSocket-Key"))) {
    return stock_response(400, "there must be one Sec-WebSocket-Key, of 16 bytes in base64");
  }
  if (!is_token_list(values_of(given, "Sec-WebSocket-Protocol"))) {
    return stock_response(400, "Sec-WebSocket-Protocol is not a list of tokens");
  }
  if (asked.content_length() != 0U) return stock_response(400, "a handshake has no body");
  if (asked.header("Origin") &&
      !may_connect(values_of(given, "Origin"), asked.host(), settings.origins)) {
    return stock_response(403, "pages of this Origin may not connect");
  }
  return std::nullopt;
}

/// Unlike most of HTTP's words, these differ by case.
std::string choose_protocol(std::string_view offered, std::span<const std::string> spoken) {
  for (const std::string& wanted : spoken) {
    for (std::string_view rest = offered; !rest.empty();) {
      if (trimmed(take_until(rest, ',')) == wanted) return wanted;
    }
  }
  return {};
}

task<> call(handler& serve_one, connection& peer) {
  // One that is no coroutine can throw right here.
  try {
    return serve_one(peer);
  } catch (...) {
    return detail::as_task(
        [thrown = error::from_exception(std::current_exception())] { return result<>(thrown); });
  }
}

task<> close_after(connection& peer, error outcome) {
  detail::require(static_cast<bool>(peer), "a handler moved its WebSocket away");
  // Peers vanish and misbehave all the time, and must not be able to fill the log by it.
  const bool own_failure = outcome && !endpoint_of(peer).caused(outcome);
  if (outcome && !own_failure) log_debug("a WebSocket ended: {}", outcome);
  const close_code code = own_failure ? close_code::internal_error : close_code::normal;
  (void)co_await peer.close(outcome == errc::cancelled ? close_code::going_away : code);
  if (own_failure) co_await fail(std::move(outcome));
}

/// This frame lasts as long as the WebSocket, so it holds little.
task<> serve(connection peer, handler serve_one) {
  error outcome = (co_await call(serve_one, peer)).error();
  co_await close_after(peer, std::move(outcome)).or_fail();
}

}  // namespace

result<http::response> accept(const http::request& asked, handler serve_one,
                              const server_options& settings) {
  detail::require(serve_one != nullptr, "websocket::accept() needs a function to serve with");
  result<terms> agreed = terms_from(settings.message_limit, settings.close_timeout,
                                    settings.ping_interval, settings.protocols);
  if (!agreed) return std::move(agreed).error();
  const std::vector<http::field> given = asked.headers();
  if (auto refused = refusal_of(asked, given, settings)) return *std::move(refused);

  const std::string protocol =
      choose_protocol(values_of(given, "Sec-WebSocket-Protocol"), settings.protocols);
  agreed->protocol = protocol;
  http::response upgrade =
      reply::switching([agreed = *std::move(agreed), serve_one = std::move(serve_one)](
                           tcp::connection& link, buffer early) mutable {
        return serve(endpoint::for_server(link, std::move(agreed), std::move(early)),
                     std::move(serve_one));
      });
  upgrade.add_header("Upgrade", "websocket");
  upgrade.add_header("Connection", "Upgrade");
  upgrade.add_header("Sec-WebSocket-Accept", proof_of(values_of(given, "Sec-WebSocket-Key")));
  if (!protocol.empty()) upgrade.add_header("Sec-WebSocket-Protocol", protocol);
  return upgrade;
}

}  // namespace pinshard::websocket
