// The least that a user's test does with the simulation library.
#include <pinshard/net/simulation.hpp>
#include <pinshard/sched/time.hpp>

using namespace pinshard;

int main() {
  const sim::report run = sim::run(1, {}, []() -> task<> { co_await sleep_for(24h).or_fail(); });
  return run ? 0 : 1;
}
