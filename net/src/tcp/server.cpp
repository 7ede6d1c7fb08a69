// Runs a server from its first connection to the end of its drain.
#include <pinshard/net/tcp/server.hpp>

#include "../server_defaults.hpp"
#include "reception.hpp"
#include "securing.hpp"
#include "transport.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/scope.hpp>

namespace pinshard::tcp {

task<> serve(address local, handler serve_one, options settings) {
  listener source = co_await listen(local, settings).or_fail();
  co_await serve(std::move(source), std::move(serve_one)).or_fail();
}

task<> serve(listener source, handler serve_one) {
  detail::acceptor& acceptor = *acceptor_of(source);
  const std::size_t limit = co_await acceptor.connection_limit().or_fail();

  detail::reception server(acceptor.settings(), limit);
  result<> outcome = co_await server.open(serve_one);
  if (outcome) {
    const detail::server_defaults& defaults = detail::local_server_defaults();
    // First, so that /health agrees with the line.
    defaults.on_accepting();
    if (defaults.logs_its_life) {
      log_notice("listening on {} with {} shard{} on {}{}", acceptor.local_address(), shard_count(),
                 shard_count() == 1 ? "" : "s", acceptor.carried_by(),
                 detail::serves_tls(acceptor.settings()) ? ", with TLS" : "");
    }
    outcome = co_await acceptor.feed(server);
  }
  acceptor.close();
  co_await shielded(server.drain()).or_fail();
  co_await outcome.or_fail();
}

}  // namespace pinshard::tcp
