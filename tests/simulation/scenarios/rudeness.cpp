// Both sides close, abort, stall and time out at any moment. No byte may be wrong, and nothing
// left.
#include "choices.hpp"
#include "scenarios.hpp"

#include "../../../net/src/tcp/stream.hpp"

#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/shards.hpp>

#include <array>
#include <map>

namespace pinshard::scenarios {
namespace {

const address hall = sim::address_of(2, 9);

/// One direction of a connection.
struct direction {
  std::size_t written = 0;
  std::size_t read = 0;
};

/// By the caller's port, and whether it leads to the caller.
using directions = std::map<std::pair<std::uint16_t, bool>, direction>;

task<> talk(tcp::connection& peer, unsigned stream, direction& out) {
  for (unsigned left = up_to(20); left != 0; --left) {
    const std::size_t size = any_size(30'000);
    // It may reach the peer before this task runs again.
    out.written += size;
    const result<> queued = co_await peer.write(pattern(stream, out.written - size, size));
    if (!queued) {
      out.written -= size;
      co_await queued.or_fail();
    }
    if (sim::chance(0.1)) co_await peer.flush().or_fail();
    co_await maybe_pause(1ms).or_fail();
  }
}

task<> hear(tcp::connection& peer, unsigned stream, direction& in) {
  for (;;) {
    if (sim::chance(0.02)) co_await sleep_for(forever).or_fail();
    const buffer data = co_await peer.read().or_fail();
    expect(data.text() == pattern(stream, in.read, data.size()),
           "stream {} has wrong bytes after {}", stream, in.read);
    in.read += data.size();
    expect(data.empty() ? in.read == in.written : in.read <= in.written,
           "stream {} ended cleanly or went on after {} of {} bytes", stream, in.read, in.written);
    if (data.empty()) co_return;
    co_await maybe_pause(2ms).or_fail();
  }
}

/// While the other two are at work.
task<> interfere(tcp::connection& peer) {
  if (sim::chance(0.5)) co_await sleep_for(any_time(10ms)).or_fail();
  for (unsigned turns = up_to(4); turns != 1; --turns) co_await yield().or_fail();
  const std::uint64_t whim = sim::pick(0, 5);
  if (whim == 0) peer.abort();
  if (whim == 1) co_await peer.close().or_fail();
  if (whim == 2) co_await peer.close_write().or_fail();
  if (whim == 3) peer.set_idle_timeout(any_time(5ms));
}

task<> behave_badly(tcp::connection& peer, directions& books, std::uint16_t port, bool serves) {
  const unsigned own = (2U * port) + (serves ? 1 : 0);
  // None of the three ends the others by failing.
  const auto regardless = [](task<> part) -> task<> { (void)co_await std::move(part); };
  (void)co_await within(
      any_time(50ms), with_group([&](task_group& all) {
        all.spawn([&] { return regardless(talk(peer, own, books[{port, serves}])); });
        all.spawn([&] { return regardless(hear(peer, own ^ 1U, books[{port, !serves}])); });
        all.spawn([&] { return regardless(interfere(peer)); });
      }));
  if (sim::chance(0.2)) peer.abort();
}

task<> serve_badly(tcp::connection& peer, directions& books) {
  const result<address> caller = peer.peer_address();
  if (!caller) co_return;
  co_await behave_badly(peer, books, caller->port(), /*serves=*/true).or_fail();
  if (sim::chance(0.5) && stream_of(peer).leave_for(up_to(shard_count()) - 1))
    co_await fail(errc::moved);
}

task<> call_badly(directions& books, std::uint16_t port) {
  co_await sleep_for(any_time(10ms)).or_fail();
  tcp::options settings = any_limits();
  settings.source = sim::address_of(3, port);
  auto server = co_await within(any_time(100ms), tcp::connect(hall, settings));
  if (server) co_await behave_badly(*server, books, port, /*serves=*/false).or_fail();
}

}  // namespace

task<> rudeness() {
  const bool native = sim::chance(0.15);
  std::array machines{any_host(native ? 3 : 64), any_host(native ? 2 : 4)};
  for (sim::host_options& each : machines)
    each.stack = native ? tcp::stack::native : tcp::stack::kernel;
  sim::set_faults({.resets = one_of({0.0, 0.02}),
                   .packet_loss = one_of({0.0, 0.02}),
                   .packet_reordering = one_of({0.0, 0.1})});
  tcp::options settings = any_limits();
  settings.idle_timeout = one_of<duration>({3ms, 5min});
  settings.drain_timeout = one_of<duration>({0ms, 2ms, 30s});

  directions books;
  const auto server = [&]() -> task<> {
    (void)co_await within(
        any_time(200ms), sim::run_host(2, machines[0], [&] {
          return tcp::serve(
              hall, [&](tcp::connection& peer) { return serve_badly(peer, books); }, settings);
        }));
  };
  const auto callers = [&](task_group& all) {
    for (auto port = static_cast<std::uint16_t>(up_to(8)); port != 0; --port) {
      all.spawn(
          [&, port] { return call_on(port % shard_count(), call_badly, std::ref(books), port); });
    }
  };
  co_await serve_during(server, [&] {
    return sim::run_host(3, machines[1], [&] { return with_group(callers); });
  }).or_fail();
}

}  // namespace pinshard::scenarios
