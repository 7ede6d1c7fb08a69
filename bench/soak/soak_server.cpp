// The subject of the soak: echoes over TCP and HTTP, and counts what it has had to cancel.
//
// Each protocol has a second, impatient port with short timeouts. Those of the first can then be so
// long that a busy machine never makes a well-behaved peer seem silent.
#include <pinshard/net/app.hpp>
#include <pinshard/net/http.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/sched/job.hpp>
#include <pinshard/sched/metrics.hpp>

namespace {

using namespace pinshard;

constexpr duration impatience = 300ms;
// About a slow writer's pause, so that data often comes just as a read times out.
constexpr duration first_read_timeout = 2ms;
constexpr duration between_checkpoints = 10us;
constexpr duration between_yields = 200us;
constexpr std::string_view just_bytes = "application/octet-stream";

struct counters {
  metrics::counter reads_timed_out{"reads_timed_out_total", "Reads that met their deadline."};
  metrics::counter waits_timed_out{"waits_timed_out_total", "Sleeps that met their deadline."};
  metrics::counter jobs_timed_out{"jobs_timed_out_total", "Jobs that met theirs while running."};
  metrics::counter waits_abandoned{"waits_abandoned_total", "Sleeps whose client was reset."};
  metrics::counter jobs_abandoned{"jobs_abandoned_total", "Running jobs whose client was."};
  metrics::counter echoes_moving{"echoes_moving_total", "Echo handlers that ended for a move."};
};

const counters& counted() {
  static const counters all;
  return all;
}

task<> echo(tcp::connection& peer) {
  for (;;) {
    result<buffer> next = co_await within(first_read_timeout, peer.read());
    if (next.error() == errc::timed_out) {
      counted().reads_timed_out.add();
      next = co_await peer.read();
    }
    buffer data = co_await std::move(next).or_fail();
    if (data.empty()) co_return;
    co_await peer.write(std::move(data)).or_fail();
    result<> stayed = peer.offer_move();
    if (stayed.error() == errc::moved) counted().echoes_moving.add();
    co_await std::move(stayed).or_fail();
  }
}

void burn(duration span) {
  const time_point end = now() + span;
  while (now() < end) {
  }
}

/// A cancelled job ends at its checkpoint, where only a destructor can see it.
class unfinished_work {
 public:
  explicit unfinished_work(const metrics::counter& tally) noexcept : tally_(&tally) {}
  unfinished_work(unfinished_work&&) = delete;
  unfinished_work& operator=(unfinished_work&&) = delete;
  ~unfinished_work() {
    if (tally_ != nullptr) tally_->add();
  }

  void finish() noexcept { tally_ = nullptr; }

 private:
  const metrics::counter* tally_;
};

enum class threat : std::uint8_t { deadline, reset };

job<> compute(duration span, threat feared) {
  unfinished_work work(feared == threat::deadline ? counted().jobs_timed_out
                                                  : counted().jobs_abandoned);
  for (; span > 0ns; span -= between_checkpoints) {
    burn(between_checkpoints);
    co_await checkpoint();
  }
  work.finish();
}

/// Spends the route's {time} on its {activity}, which is job or wait.
task<> spend_time(const http::request& asked, threat feared) {
  const duration span = co_await parse_duration(asked.parameter("time")).or_fail();
  if (asked.parameter("activity") == "job") {
    co_await offload(compute, span, feared).or_fail();
    co_return;
  }
  unfinished_work work(feared == threat::deadline ? counted().waits_timed_out
                                                  : counted().waits_abandoned);
  co_await sleep_for(span).or_fail();
  work.finish();
}

task<http::response> echo_whole(http::request& asked) {
  co_return http::response(200, just_bytes, co_await asked.read_all().or_fail());
}

http::response echo_in_pieces(http::request& asked) {
  const auto copy = [&asked](http::body_writer& out) -> task<> {
    for (;;) {
      buffer piece = co_await asked.read().or_fail();
      if (piece.empty()) co_return;
      co_await out.write(std::move(piece)).or_fail();
    }
  };
  return {200, just_bytes, copy, asked.content_length()};
}

/// The status is 504 if the deadline came first.
task<http::response> echo_after_race(http::request& asked) {
  const duration allowed = co_await parse_duration(asked.parameter("deadline")).or_fail();
  buffer body = co_await asked.read_all().or_fail();
  result<> outcome = co_await within(allowed, spend_time(asked, threat::deadline));
  const bool late = outcome.error() == errc::timed_out;
  if (!late) co_await std::move(outcome).or_fail();
  co_return http::response(late ? 504 : 200, just_bytes, std::move(body));
}

/// The echo leaves only when the handler suspends, so it tells the client that this has begun.
http::response echo_and_linger(http::request& asked) {
  const auto linger = [&asked](http::body_writer& out) -> task<> {
    co_await out.write(co_await asked.read_all().or_fail()).or_fail();
    co_await spend_time(asked, threat::reset).or_fail();
  };
  return {200, just_bytes, linger, asked.content_length()};
}

/// No other shard can steal a task's work, so this one has to send connections away.
task<http::response> echo_after_hogging(http::request& asked) {
  const time_point end = now() + co_await parse_duration(asked.parameter("time")).or_fail();
  while (now() < end) {
    burn(between_yields);
    co_await yield().or_fail();
  }
  co_return co_await echo_whole(asked);
}

http::router make_routes() {
  http::router routes;
  routes.post("/whole", echo_whole);
  routes.post("/pieces", echo_in_pieces);
  routes.post("/race/{activity}/{time}/{deadline}", echo_after_race);
  routes.post("/linger/{activity}/{time}", echo_and_linger);
  routes.post("/hog/{time}", echo_after_hogging);
  return routes;
}

result<tcp::listener> open_port(std::string_view name, const address& local,
                                const tcp::options& settings) {
  result<tcp::listener> opened = tcp::listen(local, settings);
  if (opened) log_notice("the {} port is {}", name, opened->local_address().port());
  return opened;
}

task<> serve_all(app& running) {
  const address& local = running.listen_address();
  const tcp::options hasty{.idle_timeout = impatience};
  tcp::listener for_tcp = co_await open_port("TCP", local, {}).or_fail();
  tcp::listener for_http = co_await open_port("HTTP", local, {}).or_fail();
  tcp::listener for_hasty_tcp = co_await open_port("impatient TCP", local, hasty).or_fail();
  tcp::listener for_hasty_http = co_await open_port("impatient HTTP", local, hasty).or_fail();

  const http::router routes = make_routes();
  // Under the idle timeout, which would otherwise end every such request first.
  const http::server_options hasty_http{.header_timeout = impatience / 2,
                                        .body_timeout = impatience / 2};
  co_await with_group([&](task_group& servers) {
    servers.spawn([&] { return tcp::serve(std::move(for_tcp), echo); });
    servers.spawn([&] { return http::serve(std::move(for_http), routes); });
    servers.spawn([&] { return tcp::serve(std::move(for_hasty_tcp), echo); });
    servers.spawn([&] { return http::serve(std::move(for_hasty_http), routes, hasty_http); });
  }).or_fail();
}

}  // namespace

int main(int argc, char** argv) {
  counted();
  const app_options options{.description = "The subject of ./dev bench soak.", .port = 0};
  return run_app(argc, argv, options, serve_all);
}
