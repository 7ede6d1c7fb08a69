// The simulator: a server and its client on two hosts, in virtual time.
#include "check.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/simulation.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <chrono>
#include <sstream>
#include <string>
#include <utility>

namespace program {

using namespace pinshard;

task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    sim::compute(sim::pick(1ms, 2ms));
    co_await peer.write(std::move(data)).or_fail();
  }
}

task<> call_across_a_partition(address server) {
  co_await sleep_for(1s).or_fail();  // until it listens
  tcp::connection peer = co_await tcp::connect(server).or_fail();
  sim::partition(1, 2, forever);
  co_await peer.write("?").or_fail();
  EXPECT((co_await within(1s, peer.read())).error() == errc::timed_out);
  sim::partition(1, 2, 0s);
  sim::set_faults({.max_latency = 1ms});
  sim::check((co_await peer.read().or_fail()).text() == "?", "the echo differs");
}

static_assert(sim::max_hosts >= 250);

sim::body two_hosts(const sim::host_options& host) {
  return [host] {
    return with_group([&host](task_group& hosts) -> task<> {
      const address server = sim::address_of(2, 7);
      const sim::body serve = [server] { return tcp::serve(server, echo); };
      hosts.spawn([&host, serve] { return sim::run_host(2, host, serve); });
      co_await call_across_a_partition(server).or_fail();
      hosts.cancel();
    });
  };
}

void a_seed_repeats(tcp::stack stack) {
  const sim::host_options host{
      .runtime = {.shards = 3}, .stack = stack, .open_files = sim::host_options::max_open_files};
  const sim::faults faults{.max_latency = 5ms,
                           .max_stall = 1ms,
                           .resets = 0,
                           .descriptor_shortages = 0,
                           .partitions = 0,
                           .max_partition = 1s,
                           .packet_loss = 0,
                           .packet_duplication = 0.1,
                           .packet_corruption = 0,
                           .packet_reordering = 0.1};
  const sim::options options{
      .host = host, .faults = faults, .time_limit = 24h, .max_events = 1'000'000, .trace = false};
  const sim::report run = sim::run(5, options, two_hosts(host));
  EXPECT(run && !run.failure && run.seed == 5 && run.events > 0 && run.virtual_time >= 2s);
  EXPECT(run.total(shard_counter::accepts) == 1);
  EXPECT(sim::run(5, options, two_hosts(host)).digest == run.digest);
  EXPECT(sim::run(6, options, two_hosts(host)).digest != run.digest);
}

void exploring_finds_the_seed() {
  const sim::body unlucky = []() -> task<> {
    log_warning("throwing a die");
    sim::check(sim::chance(1) && sim::pick(1, 6) != 6, "a six");
    co_return;
  };
  const sim::report found = sim::explore({.seeds = 1000}, unlucky);
  EXPECT(!found && found.failure.message().contains("a six") && !sim::run(found.seed, {}, unlucky));
  EXPECT(!found.log.empty() && found.log.size() <= sim::report::max_log_lines);
  std::ostringstream shown;
  shown << found;
  EXPECT(shown.str().contains("PINSHARD_SIMULATION_SEED=" + std::to_string(found.seed)));

  const sim::body nothing = []() -> task<> { co_return; };
  EXPECT(sim::explore({.seeds = 3}, nothing).seed == 3);

  bool spoilt = false;
  const sim::body spoil = [&]() -> task<> {
    spoilt = true;
    co_return;
  };
  EXPECT(!sim::explore({.has_failed = [&] { return spoilt; }}, spoil));
}

void a_deadlock_fails() {
  EXPECT(!sim::run(1, {}, []() -> task<> {
    event never_set;
    co_await never_set.wait().or_fail();
  }));
}

void main() {
  EXPECT(sim::address_of(2, 80).to_string() == "10.0.0.2:80");
  a_seed_repeats(tcp::stack::kernel);
  a_seed_repeats(tcp::stack::native);
  exploring_finds_the_seed();
  a_deadlock_fails();
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
