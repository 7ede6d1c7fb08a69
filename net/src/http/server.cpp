// Puts HTTP on a TCP server.
#include <pinshard/net/http/server.hpp>

#include "conversation.hpp"

#include <pinshard/net/tcp/server.hpp>

namespace pinshard::http {
namespace {

result<> check(const options& settings) {
  const auto wrong = [](const char* rule) {
    return error(errc::invalid_argument, std::string("http::options: ") + rule);
  };
  for (const std::size_t limit : {settings.line_limit, settings.header_limit}) {
    if (limit < 64 || limit > (std::size_t{16} << 20U)) {
      return wrong("line_limit and header_limit must be from 64 bytes to 16 MiB");
    }
  }
  if (settings.header_timeout <= 0ns || settings.body_timeout <= 0ns) {
    return wrong("header_timeout and body_timeout must be positive; for none, use forever");
  }
  return {};
}

}  // namespace

task<> serve(address local, handler answer, options settings) {
  tcp::listener source = co_await tcp::listen(local, settings.connection).or_fail();
  co_await serve(std::move(source), std::move(answer), settings).or_fail();
}

task<> serve(tcp::listener source, handler answer, options settings) {
  co_await check(settings).or_fail();
  // Each shard gets a copy of this function, and so a site of its own.
  auto converse = [host = detail::http1::site{.answer = std::move(answer), .settings = settings}](
                      tcp::connection& peer) mutable {
    return detail::http1::converse(peer, host);
  };
  co_await tcp::serve(std::move(source), std::move(converse)).or_fail();
}

}  // namespace pinshard::http
