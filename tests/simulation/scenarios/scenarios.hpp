// The scenarios that `./dev simulate` runs. Each is the body of a simulation, and checks itself.
//
// All hosts are on one thread, so a scenario keeps its books in plain variables that all share.
#pragma once

#include <pinshard/net/simulation.hpp>

#include <span>
#include <string_view>

namespace pinshard::scenarios {

task<> streams();
task<> streams_with_faults();
task<> native_streams();
task<> restarts();
task<> rudeness();
task<> accepting();
task<> requests();
task<> jobs();
task<> stuck_shards();
task<> messages();
task<> caching();
task<> shared_caching();
task<> ageing_cache();

struct scenario {
  std::string_view name;
  task<> (*body)();
};

[[nodiscard]] std::span<const scenario> all();
/// Seeds go round them all.
[[nodiscard]] const scenario& scenario_of(std::uint64_t seed);

/// As sim::run(), and it also fails if any memory is left allocated.
[[nodiscard]] sim::report run(const scenario& chosen, std::uint64_t seed, bool trace = false);

}  // namespace pinshard::scenarios
