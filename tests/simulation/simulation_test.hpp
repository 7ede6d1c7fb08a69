// Tests whose body is a simulation.
#pragma once

#include "../support/echo.hpp"
#include "../support/errors.hpp"

#include <pinshard/net/simulation.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/time.hpp>

#include <gmock/gmock.h>

namespace pinshard::test {

inline void expect_to_pass(const sim::body& main, sim::options settings = {.seeds = 20}) {
  settings.has_failed = testing::Test::HasFailure;
  const sim::report run = sim::explore(settings, main);
  EXPECT_TRUE(run) << run;
}

inline std::string failure_of(const sim::body& main, const sim::options& settings = {}) {
  return sim::run(1, settings, main).failure.message();
}

inline task<> ping(tcp::connection& server) {
  co_await server.write("x").or_fail();
  EXPECT_EQ((co_await server.read().or_fail()).text(), "x");
}

/// Runs `client` once port 7 of host 2 echoes.
inline task<> with_echo_host(const sim::host_options& machine, const sim::body& client) {
  return with_group([machine, client](task_group& both) -> task<> {
    both.spawn(sim::run_host, 2U, machine, [] { return tcp::serve(sim::address_of(2, 7), echo); });
    co_await sleep_for(1s).or_fail();
    co_await client().or_fail();
    both.cancel();
  });
}

}  // namespace pinshard::test

/// As TEST, with a coroutine for a body, which runs for several seeds.
#define SIMULATION_TEST(suite, name)                \
  pinshard::task<> suite##_##name();                \
  TEST(suite, name) {                               \
    pinshard::test::expect_to_pass(suite##_##name); \
  }                                                 \
  pinshard::task<> suite##_##name()
