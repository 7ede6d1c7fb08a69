// Handshakes that are under way while a native server spreads its port over its shards.
#include "simulation_test.hpp"

#include <pinshard/net/log.hpp>

#include <set>

namespace pinshard::test {
namespace {

const address door = sim::address_of(1, 7);

task<> call_and_ping() {
  co_await sleep_for(sim::pick(0ns, 600us)).or_fail();
  tcp::connection server = co_await tcp::connect(door).or_fail();
  co_await ping(server).or_fail();
  if (sim::chance(0.5)) server.abort();
}

task<> call_in_a_burst() {
  return with_group([](task_group& callers) {
    for (int i = 0; i < 24; ++i) callers.spawn(call_and_ping);
  });
}

task<> start_serving_in_a_burst(unsigned backlog) {
  tcp::listener source = co_await tcp::listen(door, {.backlog = backlog}).or_fail();
  std::set<std::uint16_t> callers;
  const auto greet = [&](tcp::connection& peer) {
    sim::check(callers.insert(peer.peer_address().value().port()).second, "a caller came twice");
    return echo(peer);
  };
  co_await with_group([&](task_group& both) -> task<> {
    both.spawn([&]() -> task<> {
      co_await sleep_for(sim::pick(600us, 1000us)).or_fail();
      co_await tcp::serve(std::move(source), greet).or_fail();
    });
    const sim::host_options machine{.runtime = {.shards = 1}, .stack = tcp::stack::native};
    co_await sim::run_host(2, machine, call_in_a_burst).or_fail();
    both.cancel();
  }).or_fail();
}

sim::options with(const sim::faults& faults, std::uint64_t seeds) {
  return {.host = {.runtime = {.shards = 3}, .stack = tcp::stack::native},
          .faults = faults,
          .seeds = seeds};
}

TEST(a_native_server_that_starts, takes_on_any_shard_a_cookie_that_its_first_has_sent) {
  expect_to_pass([] { return start_serving_in_a_burst(2); }, with({}, 300));
}

TEST(a_native_server_that_starts, opens_one_connection_for_a_syn_that_comes_twice) {
  expect_to_pass([] { return start_serving_in_a_burst(64); },
                 with({.packet_duplication = 0.5, .packet_reordering = 0.3}, 500));
}

TEST(a_native_server_that_starts, opens_one_connection_for_a_cookie_that_comes_twice_or_late) {
  expect_to_pass([] { return start_serving_in_a_burst(2); },
                 with({.packet_duplication = 0.5, .packet_reordering = 0.3}, 500));
}

}  // namespace
}  // namespace pinshard::test
