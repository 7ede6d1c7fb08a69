// What a program meets on simulated hosts: time, shards, sockets and faults.
#include "simulation_test.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/job.hpp>

#include <set>
#include <stdexcept>
#include <thread>

namespace pinshard::test {
namespace {

const address echo_port = sim::address_of(2, 7);

TEST(virtual_time, passes_a_year_in_a_few_events) {
  const sim::report run = sim::run(1, {}, []() -> task<> {
    EXPECT_TRUE((co_await within(24h * 365, sleep_for(forever))).error() == errc::timed_out);
  });
  EXPECT_TRUE(run) << run;
  EXPECT_EQ(run.virtual_time / 1h, 24 * 365);
  EXPECT_LT(run.events, 1000U);
}

SIMULATION_TEST(virtual_time, passes_for_shards_side_by_side) {
  const time_point began = now();
  co_await on_every_shard([] { sim::compute(1s); }).or_fail();
  EXPECT_GE(now() - began, 1s);
  EXPECT_LT(now() - began, 2s);
}

TEST(a_simulation, runs_shards_and_blocking_calls_on_the_calling_thread) {
  const std::thread::id ours = std::this_thread::get_id();
  expect_to_pass([ours]() -> task<> {
    EXPECT_EQ(co_await call_on(1, std::this_thread::get_id).or_fail(), ours);
    EXPECT_EQ(co_await run_blocking(std::this_thread::get_id).or_fail(), ours);
  });
}

TEST(a_simulation, has_no_more_blocking_calls_at_once_than_the_host_has_threads) {
  const auto five_calls = []() -> task<> {
    const time_point began = now();
    co_await with_group([](task_group& calls) {
      for (int i = 0; i < 5; ++i) calls.spawn([] { return run_blocking(sim::compute, 1s); });
    }).or_fail();
    EXPECT_EQ((now() - began) / 1s, 3);
  };
  expect_to_pass(five_calls, {.host = {.runtime = {.blocking_threads = 2}}, .seeds = 20});
}

SIMULATION_TEST(a_simulated_shard, keeps_its_own_exception_while_another_has_one) {
  return on_every_shard([] {
    const std::string mine = std::to_string(this_shard());
    try {
      throw std::runtime_error(mine);
    } catch (...) {
      sim::compute(1s);
      EXPECT_THAT([] { throw; }, testing::ThrowsMessage<std::runtime_error>(mine));
    }
  });
}

TEST(the_seed, picks_which_shard_comes_first) {
  std::set<unsigned> winners;
  const auto compete = [&]() -> task<> {
    std::vector<unsigned> order;
    co_await on_every_shard([&] { order.push_back(this_shard()); }).or_fail();
    winners.insert(order.front());
  };
  expect_to_pass(compete, {.host = {.runtime = {.shards = 4}}, .seeds = 200});
  EXPECT_EQ(winners.size(), 4U);
}

job<> pass_checkpoints() {
  for (int i = 0; i < 2000; ++i) co_await checkpoint();
}

TEST(the_seed, decides_when_a_slice_ends) {
  std::set<std::uint64_t> slices;
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    const auto work = []() -> task<> { co_await offload(pass_checkpoints).or_fail(); };
    slices.insert(sim::run(seed, {}, work).total(shard_counter::job_runs));
  }
  EXPECT_TRUE(slices.contains(1));
  EXPECT_GT(slices.size(), 4U);
}

SIMULATION_TEST(a_simulated_socket, has_the_addresses_of_its_hosts) {
  tcp::listener door = co_await tcp::listen(address()).or_fail();
  const std::uint16_t port = door.local_address().port();
  EXPECT_TRUE(tcp::listen(sim::address_of(1, port)).error() == std::errc::address_in_use);
  EXPECT_TRUE(tcp::listen(sim::address_of(2, 0)).error() == std::errc::address_not_available);
  address callers_own;
  co_await sim::run_host(2, {}, [&]() -> task<> {
    const tcp::connection made = co_await tcp::connect(sim::address_of(1, port)).or_fail();
    callers_own = made.local_address().value();
    const auto on_its_own_loopback = co_await tcp::connect(address::loopback(port));
    EXPECT_TRUE(on_its_own_loopback.error() == std::errc::connection_refused);
    const auto outside = co_await tcp::connect(address::ipv4({192, 0, 2, 1}, port));
    EXPECT_TRUE(outside.error() == std::errc::network_unreachable);
  }).or_fail();
  EXPECT_EQ(callers_own.with_port(0), sim::address_of(2));
  EXPECT_EQ((co_await door.accept().or_fail()).peer_address().value(), callers_own);
}

SIMULATION_TEST(a_simulated_socket, takes_the_wildcard_for_its_own_host) {
  const tcp::listener door = co_await tcp::listen(address::ipv4({}, 0)).or_fail();
  co_await tcp::connect(door.local_address()).or_fail();
}

TEST(a_host, has_one_native_stack_at_a_time) {
  const sim::host_options native{.stack = tcp::stack::native};
  const auto second = [&] { return sim::run_host(1, native, []() -> task<> { co_return; }); };
  EXPECT_THAT(failure_of(second, {.host = native}), testing::HasSubstr("host 1 has one device"));
}

TEST(a_host, runs_out_of_descriptors_at_its_limit) {
  const auto open_three = []() -> task<> {
    const tcp::listener first = co_await tcp::listen(address()).or_fail();
    const tcp::listener second = co_await tcp::listen(address()).or_fail();
    EXPECT_TRUE(tcp::listen(address()).error() == std::errc::too_many_files_open);
  };
  expect_to_pass(open_three, {.host = {.open_files = 2}, .seeds = 1});
}

SIMULATION_TEST(a_simulated_server, dates_its_responses_by_virtual_time) {
  co_await with_group([](task_group& both) -> task<> {
    const http::handler greet = [](http::request& /*asked*/) { return http::text("hello"); };
    both.spawn([greet] { return http::serve(address::loopback(80), greet); });
    co_await sleep_for(25h).or_fail();
    tcp::connection server = co_await tcp::connect(address::loopback(80)).or_fail();
    co_await server.write("GET / HTTP/1.1\r\nHost: a\r\n\r\n").or_fail();
    tcp::reader reply(server);
    EXPECT_THAT((co_await reply.read_until("hello").or_fail()).text(),
                testing::HasSubstr("Date: Wed, 02 Jan 2030 01:00:00 GMT"));
    both.cancel();
  }).or_fail();
}

class either_stack : public testing::TestWithParam<tcp::stack> {
 protected:
  static sim::report talk(const sim::faults& faults, task<> (*client)(tcp::connection&)) {
    const sim::host_options machine{.stack = GetParam()};
    return sim::explore({.host = machine, .seeds = 3, .has_failed = HasFailure}, [&] {
      return with_echo_host(machine, [&]() -> task<> {
        tcp::connection server = co_await tcp::connect(echo_port).or_fail();
        co_await ping(server).or_fail();
        sim::set_faults(faults);
        co_await client(server).or_fail();
      });
    });
  }

  static task<> ping_often(tcp::connection& server) {
    for (int i = 0; i < 40; ++i) co_await ping(server).or_fail();
  }
};

TEST_P(either_stack, holds_bytes_back_during_a_partition_and_delivers_them_after_it) {
  const sim::report run = talk({}, [](tcp::connection& server) -> task<> {
    const time_point began = now();
    sim::partition(2, 1, 2s);
    co_await ping(server).or_fail();
    EXPECT_GE(now() - began, 2s);
  });
  EXPECT_TRUE(run) << run;
}

TEST_P(either_stack, is_partitioned_by_the_seed_when_asked) {
  const sim::report run = talk({.partitions = 0.05, .max_partition = 1ms}, ping_often);
  EXPECT_TRUE(run) << run;
  EXPECT_GT(run.virtual_time, talk({}, ping_often).virtual_time + 100ms);
}

TEST_P(either_stack, passes_an_idle_hour_in_few_events_and_shows_a_deadlock) {
  const sim::host_options machine{.stack = GetParam()};
  const sim::report run = sim::run(1, {.host = machine}, [&] {
    return with_echo_host(machine, []() -> task<> {
      co_await sleep_for(1h).or_fail();
      tcp::connection server = co_await tcp::connect(echo_port).or_fail();
      co_await ping(server).or_fail();
      co_await sleep_for(forever).or_fail();
    });
  });
  EXPECT_THAT(run.failure.message(), testing::StartsWith("a deadlock"));
  EXPECT_GT(run.virtual_time, 1h);
  EXPECT_LT(run.events, 100'000U);
}

INSTANTIATE_TEST_SUITE_P(both, either_stack,
                         testing::Values(tcp::stack::kernel, tcp::stack::native));

SIMULATION_TEST(a_partition, that_never_ends_times_out_connects_and_writes_as_linux_does) {
  return with_echo_host({}, []() -> task<> {
    tcp::connection server = co_await tcp::connect(echo_port).or_fail();
    co_await ping(server).or_fail();
    sim::partition(1, 2, forever);
    co_await server.write("x").or_fail();
    const time_point began = now();
    EXPECT_TRUE((co_await tcp::connect(echo_port)).error() == std::errc::timed_out);
    EXPECT_EQ((now() - began) / 1s, 127);
    EXPECT_TRUE((co_await server.read()).error() == std::errc::timed_out);
    EXPECT_EQ((now() - began) / 1min, 15);
  });
}

SIMULATION_TEST(a_reset, comes_when_the_faults_ask_for_it) {
  return with_echo_host({}, []() -> task<> {
    tcp::connection server = co_await tcp::connect(echo_port).or_fail();
    sim::set_faults({.resets = 1});
    EXPECT_TRUE((co_await ping(server)).error() == std::errc::connection_reset);
  });
}

}  // namespace
}  // namespace pinshard::test
