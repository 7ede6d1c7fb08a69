// Puts HTTP on a TCP server.
#include <pinshard/net/http/server.hpp>

#include "../server_defaults.hpp"
#include "conversation.hpp"

#include <pinshard/net/tcp/server.hpp>

namespace pinshard::http {
namespace {

using detail::request_limits;

request_limits limits_of(const server_options& own) {
  const request_limits& flags = detail::local_server_defaults().http;
  return {.line_limit = own.line_limit.value_or(flags.line_limit),
          .header_limit = own.header_limit.value_or(flags.header_limit),
          .body_limit = own.body_limit.value_or(flags.body_limit),
          .header_timeout = own.header_timeout.value_or(flags.header_timeout),
          .body_timeout = own.body_timeout.value_or(flags.body_timeout),
          .min_body_rate = own.min_body_rate.value_or(flags.min_body_rate)};
}

result<> check(const request_limits& settings) {
  const auto wrong = [](const char* rule) {
    return error(errc::invalid_argument, std::string("http::server_options: ") + rule);
  };
  for (const std::size_t limit : {settings.line_limit, settings.header_limit}) {
    if (limit < request_limits::min_head || limit > request_limits::max_head) {
      return wrong("line_limit and header_limit must be from 64 bytes to 16 MiB");
    }
  }
  if (settings.header_timeout <= 0ns || settings.body_timeout <= 0ns) {
    return wrong("header_timeout and body_timeout must be positive; for none, use forever");
  }
  return {};
}

}  // namespace

task<> serve(address local, handler answer, server_options settings) {
  tcp::listener source = co_await tcp::listen(local, settings.connection).or_fail();
  co_await serve(std::move(source), std::move(answer), settings).or_fail();
}

task<> serve(tcp::listener source, handler answer, server_options settings) {
  const request_limits limits = limits_of(settings);
  co_await check(limits).or_fail();
  // Each shard gets a copy of this function, and so a site of its own.
  auto converse = [host =
                       detail::http1::site{.answer = std::move(answer),
                                           .limits = limits,
                                           .shed = settings.shed}](tcp::connection& peer) mutable {
    return detail::http1::converse(peer, host);
  };
  co_await tcp::serve(std::move(source), std::move(converse)).or_fail();
}

}  // namespace pinshard::http
