// Lists the scenarios, and runs one.
#include "scenarios.hpp"

#include "allocations.hpp"
#include "choices.hpp"

#include <fmt/core.h>

#include <array>

namespace pinshard::scenarios {
namespace {

task<> interruptions();

constexpr auto every_scenario = std::to_array<scenario>({
    {"streams", streams},
    {"streams-with-faults", streams_with_faults},
    {"native-streams", native_streams},
    {"restarts", restarts},
    {"rudeness", rudeness},
    {"accepting", accepting},
    {"http", requests},
    {"jobs", jobs},
    {"stuck-shards", stuck_shards},
    {"messages", messages},
    {"caching", caching},
    {"shared-caching", shared_caching},
    {"ageing-cache", ageing_cache},
    {"interruptions", interruptions},
});

/// Any other is cancelled at any moment. Its own promises are then off, and it must still end and
/// free everything.
task<> interruptions() {
  const scenario& victim = every_scenario[sim::pick(0, every_scenario.size() - 2)];
  expectations_count = false;
  const duration start = victim.body == accepting || victim.body == requests ? 1s : 0s;
  (void)co_await within(start + any_time(30ms), victim.body);
}

sim::report run_once(const scenario& chosen, std::uint64_t seed, bool trace) {
  expectations_count = true;
  return sim::run(seed, {.host = {.runtime = {.shards = 1}}, .time_limit = 24h, .trace = trace},
                  chosen.body);
}

}  // namespace

std::span<const scenario> all() {
  return every_scenario;
}

const scenario& scenario_of(std::uint64_t seed) {
  return every_scenario[seed % every_scenario.size()];
}

sim::report run(const scenario& chosen, std::uint64_t seed, bool trace) {
  std::ptrdiff_t before = live_allocations();
  sim::report found = run_once(chosen, seed, trace);
  if (!found || live_allocations() == before) return found;

  // It may be the report's own log, or something that is made once for a whole program. A leak
  // would come again.
  before = live_allocations();
  (void)run_once(chosen, seed, /*trace=*/false);
  if (const std::ptrdiff_t left = live_allocations() - before; left != 0) {
    found.failure = {errc::failed, fmt::format("a leak: {} allocations were never freed", left)};
  }
  return found;
}

}  // namespace pinshard::scenarios
