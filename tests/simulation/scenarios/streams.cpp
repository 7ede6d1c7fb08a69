// Bytes arrive once and in order, through cancellations, moves, faults and restarts.
#include "choices.hpp"
#include "scenarios.hpp"

#include "../../../net/src/tcp/stream.hpp"
#include "../../support/counts.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/shards.hpp>

#include <set>

namespace pinshard::scenarios {
namespace {

using test::total_of;

constexpr unsigned server_host = 2;
constexpr std::uint16_t port = 7;
constexpr int max_attempts = 200;

/// What a client may meet.
enum class promise : std::uint8_t {
  everything,
  /// A connection that no handler has seen may fail, and any other gets everything.
  all_or_nothing,
  /// It may fail, but not end cleanly before its last byte.
  no_false_end,
  /// What it gets is right, however little.
  no_wrong_byte,
};

struct exchange {
  promise promised = promise::everything;
  tcp::stack stack = tcp::stack::kernel;
  std::size_t max_bytes = 200'000;
  double impatience = one_of({0.0, 0.1, 0.5});
  double restlessness = one_of({0.0, 0.05, 0.5});
  std::set<std::string> seen_by_a_handler{};
};

task<> echo(tcp::connection& peer, exchange& plan) {
  if (const auto name = peer.peer_address()) plan.seen_by_a_handler.insert(name->to_string());
  for (;;) {
    const buffer data =
        co_await impatiently(plan.impatience, [&] { return peer.read(); }).or_fail();
    if (data.empty()) co_return;
    co_await impatiently(plan.impatience, [&] { return peer.write(data.bytes()); }).or_fail();
    co_await maybe_pause(2ms).or_fail();
    if (sim::chance(plan.restlessness) && stream_of(peer).leave_for(up_to(shard_count()) - 1)) {
      co_await fail(errc::moved);
    }
  }
}

task<> run_server(exchange& plan) {
  sim::host_options machine = any_host(plan.stack == tcp::stack::native ? 4 : 64);
  machine.stack = plan.stack;
  tcp::options settings = any_limits();
  settings.drain_timeout = 10min;
  if (sim::chance(0.3)) settings.max_connections = up_to(3);
  if (sim::chance(0.2)) settings.backlog = up_to(2);
  return sim::run_host(server_host, machine, [&plan, settings]() -> task<> {
    const address local = sim::address_of(server_host, port);
    result<tcp::listener> source = tcp::listen(local, settings);
    while (source.error() == std::errc::too_many_files_open) source = tcp::listen(local, settings);
    const auto handler = [&plan](tcp::connection& peer) { return echo(peer, plan); };
    const result<> ended = co_await tcp::serve(co_await std::move(source).or_fail(), handler);
    const std::uint64_t accepted = total_of(shard_counter::accepts);
    expect(accepted == total_of(shard_counter::connections_opened) &&
               accepted == total_of(shard_counter::connections_closed),
           "{} connections were accepted, {} served and {} closed", accepted,
           total_of(shard_counter::connections_opened),
           total_of(shard_counter::connections_closed));
    co_await ended.or_fail();
  });
}

task<> send_pattern(tcp::connection& to, const exchange& plan, unsigned stream, std::size_t size) {
  const std::size_t largest = std::max(any_size(size), size / 30);
  for (std::size_t sent = 0; sent != size;) {
    const std::string piece =
        pattern(stream, sent, std::min<std::size_t>(sim::pick(1, largest), size - sent));
    co_await impatiently(plan.impatience, [&] { return to.write(piece); }).or_fail();
    sent += piece.size();
    co_await maybe_pause(2ms).or_fail();
  }
  co_await to.close_write().or_fail();
}

task<> check_pattern(tcp::connection& from, const exchange& plan, unsigned stream,
                     std::size_t size) {
  for (std::size_t received = 0;;) {
    const buffer data =
        co_await impatiently(plan.impatience, [&] { return from.read(); }).or_fail();
    expect(data.text() == pattern(stream, received, data.size()) && received + data.size() <= size,
           "stream {} has wrong bytes after {} of {}", stream, received, size);
    received += data.size();
    if (data.empty()) {
      expect(received == size || plan.promised == promise::no_wrong_byte,
             "stream {} ended cleanly after {} of {} bytes", stream, received, size);
      co_return;
    }
    co_await maybe_pause(5ms).or_fail();
  }
}

task<> converse(tcp::connection& server, const exchange& plan, unsigned stream) {
  const std::size_t size = any_size(plan.max_bytes);
  return with_group([&, stream, size](task_group& both) {
    both.spawn(send_pattern, std::ref(server), std::cref(plan), stream, size);
    both.spawn(check_pattern, std::ref(server), std::cref(plan), stream, size);
  });
}

task<tcp::connection> connect_in_the_end() {
  for (int attempt = 1;; ++attempt) {
    auto made = co_await tcp::connect(sim::address_of(server_host, port), any_limits());
    if (made || attempt == max_attempts) co_return made;
    co_await sleep_for(1ms * attempt * attempt).or_fail();
  }
}

task<> be_a_client(exchange& plan, unsigned stream) {
  co_await sleep_for(any_time(plan.promised == promise::all_or_nothing ? 1ms : 10ms)).or_fail();
  tcp::connection server = co_await connect_in_the_end().or_fail();
  // A reset is sent only once, so where packets are lost a silent client may never hear of it.
  if (plan.promised >= promise::no_false_end) server.set_idle_timeout(1h);
  const result<address> own = server.local_address();
  if (sim::chance(0.1)) {
    // One that vanishes must harm nobody else.
    (void)co_await within(any_time(5ms), converse(server, plan, stream));
    if (sim::chance(0.5)) server.abort();
    co_return;
  }
  const result<> outcome = co_await converse(server, plan, stream);
  const bool was_seen = own && plan.seen_by_a_handler.contains(own->to_string());
  const bool may_fail =
      plan.promised == promise::all_or_nothing ? !was_seen : plan.promised != promise::everything;
  expect(outcome || may_fail, "stream {} failed: {}", stream, outcome.error());
}

task<> run_clients(exchange& plan) {
  sim::host_options machine = any_host(plan.stack == tcp::stack::native ? 2 : 4);
  machine.stack = plan.stack;
  return sim::run_host(server_host + 1, machine, [&plan] {
    return with_group([&plan](task_group& clients) {
      for (unsigned stream = up_to(8); stream != 0; --stream) {
        clients.spawn([&plan, stream] {
          return call_on(stream % shard_count(), be_a_client, std::ref(plan), stream);
        });
      }
    });
  });
}

task<> play(exchange plan) {
  co_await serve_during([&] { return run_server(plan); }, [&] { return run_clients(plan); })
      .or_fail();
}

task<> restart_and_serve(exchange& plan) {
  for (unsigned left = up_to(6); left != 0; --left) {
    const result<> ended = co_await within(any_time(3ms), run_server(plan));
    if (ended.error() != errc::timed_out) co_await ended.or_fail();
  }
  co_await run_server(plan).or_fail();
}

}  // namespace

task<> streams() {
  return play({});
}

task<> streams_with_faults() {
  sim::set_faults({.max_latency = any_time(20ms),
                   .resets = one_of({0.0, 0.005, 0.05}),
                   .descriptor_shortages = one_of({0.0, 0.1, 0.5}),
                   .partitions = one_of({0.0, 0.002, 0.02})});
  return play({.promised = promise::no_false_end});
}

task<> native_streams() {
  const auto share = [] { return one_of({0.0, 0.0, 0.01, 0.05}); };
  sim::set_faults({.max_latency = any_time(2ms),
                   .partitions = one_of({0.0, 0.0, 0.002}),
                   .max_partition = 500ms,
                   .packet_loss = share(),
                   .packet_duplication = share(),
                   .packet_corruption = share(),
                   .packet_reordering = 4 * share()});
  return play({.stack = tcp::stack::native, .max_bytes = 100'000});
}

task<> restarts() {
  exchange plan{.promised = promise::all_or_nothing};
  if (sim::chance(0.1)) {
    // A lost packet can look like a second's silence, after which a drain may close.
    plan = {.promised = promise::no_wrong_byte, .stack = tcp::stack::native, .max_bytes = 50'000};
  }
  co_await serve_during([&] { return restart_and_serve(plan); }, [&] { return run_clients(plan); })
      .or_fail();
}

}  // namespace pinshard::scenarios
