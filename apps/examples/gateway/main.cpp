// example-gateway: keeps notes in PostgreSQL, for many more clients than that could take itself.
#include "postgres.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/http.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/sched/metrics.hpp>
#include <pinshard/sched/resource_pool.hpp>
#include <pinshard/sched/sharded.hpp>

#include <atomic>

namespace gateway {
namespace {

struct settings {
  std::string connection_string;
  unsigned connections = 20;
  unsigned queue = 10'000;
  duration queue_timeout = 10s;
  timeouts limits;
};

}  // namespace
}  // namespace gateway

template <>
inline constexpr bool pinshard::enable_sendable<gateway::settings> = true;

namespace gateway {
namespace {

const metrics::gauge waiting("gateway_waiting_requests", "Requests that wait for a connection.");

/// One shard's share of the connections, and its queue for them.
class notes {
 public:
  explicit notes(const settings& given)
      : pool_({.max_resources = std::max(share(given), 1U),
               .max_waiters = given.queue,
               .wait_timeout = given.queue_timeout,
               .name = "a connection to the database"},
              [this, given] { return session(given.connection_string, given.limits, stopping_); }) {
  }

  /// With more shards than connections, only the first ones use their pools.
  static unsigned pools(const settings& given) {
    return std::min(shard_count(), given.connections);
  }

  task<answer> read(std::string key) {
    return ask("select body from notes where key = $1", {std::move(key)});
  }
  task<answer> write(std::string key, std::string body) {
    return ask("insert into notes values ($1, $2) on conflict (key) do update set body = $2",
               {std::move(key), std::move(body)});
  }
  void begin_to_stop() { stopping_.set(); }

 private:
  static unsigned share(const settings& given) {
    const unsigned total = given.connections;
    return total / pools(given) + (this_shard() < total % pools(given) ? 1 : 0);
  }

  task<answer> ask(const char* sql, std::vector<std::string> parameters) {
    waiting.add(1);
    auto lease = co_await pool_.acquire();
    waiting.add(-1);
    if (lease.error() == errc::timed_out) co_return errc::limit_exceeded;
    if (!lease) co_return lease.error();
    co_return co_await (*lease)->query(sql, std::move(parameters));
  }

  event stopping_;
  resource_pool<session> pool_;
};

/// The client learns what kind of failure it was, and the log has libpq's words too.
result<http::response> explain(const error& failure) {
  if (failure == errc::invalid_argument) {
    return http::text("a key and a note are UTF-8 without zero bytes, and a key is short\n", 400);
  }
  if (failure == errc::limit_exceeded) {
    http::response refusal = http::text("every connection to the database is busy\n", 503);
    refusal.set_header("Retry-After", "1");
    return refusal;
  }
  const auto report = [&](int status, const std::string& what) {
    static std::atomic<time_point> next_warning;  // of all the shards
    if (time_point due = next_warning;
        now() >= due && next_warning.compare_exchange_strong(due, now() + 1s)) {
      log_warning("{}: {}", what, failure.message());
    }
    return http::text(what + "\n", status);
  };
  if (failure == std::errc::not_connected) return report(502, "the database is down or refuses us");
  if (failure == errc::unexpected_end) return report(502, "the database died during the query");
  if (failure == errc::timed_out) return report(504, "the database did not answer in time");
  return failure;
}

http::router make_routes(const sharded<notes>& all, unsigned pools) {
  http::router routes;
  routes.get("/notes/{key}", [=](http::request& asked) -> task<http::response> {
    const result<answer> body =
        co_await all.call(this_shard() % pools, &notes::read, asked.parameter("key"));
    if (!body) co_return explain(body.error());
    const answer& found = *body;
    co_return found ? http::text(*found) : http::text("there is no such note\n", 404);
  });
  routes.put("/notes/{key}", [=](http::request& asked) -> task<http::response> {
    // Before a connection is taken, which a slow client would otherwise hold.
    const buffer body = co_await asked.read_all().or_fail();
    const result<answer> written = co_await all.call(
        this_shard() % pools, &notes::write, asked.parameter("key"), std::string(body.text()));
    if (!written) co_return explain(written.error());
    co_return http::response(204);
  });
  return routes;
}

task<> serve(address local, const settings& given) {
  constexpr std::uint64_t longest_note = 65'536;
  const auto body = [&](const sharded<notes>& all) {
    return with_group([&, all](task_group& helpers) {
      helpers.spawn([all]() -> task<> {
        (void)co_await sleep_for(forever);  // until the server is cancelled, and begins to drain
        co_await shielded(all.call_all(&notes::begin_to_stop)).or_fail();
      });
      return http::serve(local, make_routes(all, notes::pools(given)),
                         {.body_limit = longest_note});
    });
  };
  co_await with_sharded<notes>(body, given).or_fail();
}

}  // namespace
}  // namespace gateway

int main(int argc, char** argv) {
  using namespace gateway;
  settings given;
  app_options options{.description = "Keeps notes in PostgreSQL.", .port = 8082};
  flag_set& flags = options.flags;
  flags.add("--database", "TEXT", given.connection_string,
            "libpq's connection string, such as 'host=HOST dbname=NAME'", parse_connection_string);
  flags.require("--database");
  flags.add("--pool", given.connections, "connections to the database, in all", 1, 10'000);
  flags.add("--queue", given.queue, "how many requests may wait on each shard", 0, 1'000'000);
  flags.add("--queue-timeout", "TIME", given.queue_timeout, "how long they may wait",
            time_between(1ms, 1h), format_duration);
  flags.add("--query-timeout", "TIME", given.limits.query, "how long a query may take",
            time_between(1ms, 1h), format_duration);
  flags.add("--query-grace", "TIME", given.limits.grace,
            "how much longer the database may be silent", time_between(1ms, 1h), format_duration);
  flags.add("--connect-timeout", "TIME", given.limits.connect, "how long connecting may take",
            time_between(1ms, 1h), format_duration);
  return run_app(argc, argv, options,
                 [&](app& running) { return serve(running.listen_address(), given); });
}
