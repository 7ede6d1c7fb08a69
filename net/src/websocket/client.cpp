// The client's side of the opening handshake, by RFC 6455 section 4.1.
#include <pinshard/net/websocket/client.hpp>

#include "../http/client/response_head.hpp"
#include "../http/client/url.hpp"
#include "../http/status.hpp"
#include "../http/syntax.hpp"
#include "../text.hpp"
#include "handshake.hpp"
#include "keys.hpp"

#include <pinshard/net/tls.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

namespace pinshard::websocket {
namespace {

using namespace detail::http1;
using namespace detail::ws;
using detail::in_quotes;

constexpr int switching_protocols = 101;
constexpr unsigned max_interim_answers = 8;

/// All that can be made and checked before anything is sent.
struct attempt {
  url where;
  terms agreed;
  std::string key;
  std::string request;
};

bool is_reserved(std::string_view name) {
  constexpr std::string_view prefix = "Sec-WebSocket-";
  return same_word(name.substr(0, prefix.size()), prefix) ||
         list_has("Upgrade, Connection, Content-Length, Transfer-Encoding", name);
}

/// A value stays out of the message, since it may be a secret.
result<std::string> request_for(const url& where, std::string_view key,
                                const client_options& settings) {
  std::string host;
  std::string more;
  for (const auto& [name, value] : settings.headers) {
    const auto wrong = [&name](const char* why) {
      return error(errc::invalid_argument,
                   fmt::format("a handshake cannot have the field {}: {}", in_quotes(name), why));
    };
    if (!is_token(name)) return wrong("its name is not a token");
    if (!consists_of<chars::value>(value)) {
      return wrong("its value has a line break or another control character");
    }
    if (is_reserved(name)) return wrong("the client sees to that one itself");
    if (same_word(name, "Host")) {
      host = value;
    } else {
      more += fmt::format("{}: {}\r\n", name, value);
    }
  }
  if (!settings.protocols.empty()) {
    more += fmt::format("Sec-WebSocket-Protocol: {}\r\n", fmt::join(settings.protocols, ", "));
  }
  return fmt::format(
      "GET {} HTTP/1.1\r\nHost: {}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Key: {}\r\nSec-WebSocket-Version: {}\r\n{}\r\n",
      where.target, host.empty() ? where.authority() : host, key, the_version, more);
}

result<attempt> prepare(std::string_view text, const client_options& settings) {
  result<url> where = parse_url(text);
  if (!where) return std::move(where).error();
  if (!where->websocket || text.contains('#')) {
    return error(errc::invalid_argument,
                 "a WebSocket's URL must begin with ws:// or wss://, and have no fragment");
  }
  if (settings.handshake_timeout <= 0ns) {
    return error(errc::invalid_argument,
                 "a WebSocket's options: handshake_timeout must be positive");
  }
  result<terms> agreed = terms_from(settings.message_limit, settings.close_timeout,
                                    settings.ping_interval, settings.protocols);
  if (!agreed) return std::move(agreed).error();
  std::string key = new_handshake_key();
  result<std::string> request = request_for(*where, key, settings);
  if (!request) return std::move(request).error();
  return attempt{*std::move(where), *std::move(agreed), std::move(key), *std::move(request)};
}

/// Gives the subprotocol.
result<std::string> judge(const response_head& head, std::string_view key,
                          std::span<const std::string> offered) {
  const auto wrong = [](std::string why) { return error(errc::protocol_error, std::move(why)); };
  if (head.status != switching_protocols) {
    return wrong(fmt::format("the server answered {} {}", head.status, in_quotes(head.reason)));
  }
  if (head.http_1_0) return wrong("the server answered in HTTP/1.0");
  const std::vector<http::field> given = split_fields(head.fields);
  if (!same_word(values_of(given, "Upgrade"), "websocket")) {
    return wrong("the server's Upgrade field is not websocket");
  }
  if (!list_has(values_of(given, "Connection"), "upgrade")) {
    return wrong("the server's Connection field does not name Upgrade");
  }
  if (values_of(given, "Sec-WebSocket-Accept") != proof_of(key)) {
    return wrong("the server's Sec-WebSocket-Accept does not fit the key");
  }
  if (!values_of(given, "Sec-WebSocket-Extensions").empty()) {
    return wrong("the server chose an extension, and none was offered");
  }
  std::string protocol = values_of(given, "Sec-WebSocket-Protocol");
  if (!protocol.empty() && std::ranges::count(offered, protocol) == 0) {
    return wrong("the server chose a protocol that was not offered: " + in_quotes(protocol));
  }
  return protocol;
}

/// `head` leads into `input`, which is left with what came behind it.
task<> read_answer(tcp::connection& link, buffer& input, response_head& head) {
  response_parser parser;
  for (unsigned interim = 0;;) {
    const std::size_t size = co_await parser.parse(input.text(), head).or_fail();
    if (size == 0) {
      const buffer more = co_await link.read().or_fail();
      if (more.empty()) co_await fail({errc::unexpected_end, "the server left without an answer"});
      input.append(more.bytes());
      continue;
    }
    input.remove_prefix(size);
    const bool is_interim = head.status < min_status && head.status != switching_protocols;
    if (!is_interim || ++interim > max_interim_answers) co_return;
    head = {};
  }
}

task<connection> shake_hands(std::optional<tcp::connection> link, attempt& plan,
                             const client_options& settings) {
  if (!link && plan.where.secure) {
    link = co_await tls::connect(plan.where.host_and_port(), settings.tls, settings.connection)
               .or_fail();
  } else if (!link) {
    link = co_await tcp::connect(plan.where.host_and_port(), settings.connection).or_fail();
  }
  co_await link->write(plan.request).or_fail();
  buffer input;
  response_head head;
  co_await read_answer(*link, input, head).or_fail();
  plan.agreed.protocol = co_await judge(head, plan.key, settings.protocols).or_fail();
  co_return endpoint::for_client(*std::move(link), std::move(plan.agreed), std::move(input));
}

task<connection> open(std::optional<tcp::connection> link, std::string text,
                      client_options settings) {
  attempt plan = co_await prepare(text, settings).or_fail();
  const time_point deadline = later_by(now(), settings.handshake_timeout);
  result<connection> made = co_await within(deadline, shake_hands(std::move(link), plan, settings));
  if (made || made.error() == errc::cancelled) co_return made;
  error why = made.error();
  if (why == errc::timed_out && now() >= deadline) {
    why = error(errc::timed_out, "the handshake did not end within handshake_timeout");
  }
  co_return why.during("opening a WebSocket to " + plan.where.origin());
}

}  // namespace

task<connection> connect(std::string url, client_options settings) {
  return open(std::nullopt, std::move(url), std::move(settings));
}

task<connection> start_as_client(tcp::connection link, std::string url, client_options settings) {
  return open(std::move(link), std::move(url), std::move(settings));
}

}  // namespace pinshard::websocket
