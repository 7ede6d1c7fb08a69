// What the scenarios leave to the seed: machines, limits, pauses and contents.
#pragma once

#include <pinshard/net/simulation.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <fmt/core.h>

#include <initializer_list>
#include <string>

namespace pinshard::scenarios {

template <class T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[sim::pick(0, choices.size() - 1)];
}

inline unsigned up_to(unsigned most) {
  return static_cast<unsigned>(sim::pick(1, most));
}

/// From 1 to `most`, and as often tiny as large.
std::size_t any_size(std::size_t most);
duration any_time(duration most);

/// 2 to `max_shards` shards, mostly few, with any settings.
sim::host_options any_host(unsigned max_shards = 64);
/// Queues and kernel buffers that are often small enough to fill.
tcp::options any_limits();

/// Mostly it goes on at once.
task<> maybe_pause(duration longest);

/// Awaits `make()` again and again under a deadline that is mostly too short, until it gets
/// through. A cancelled wait must have taken nothing and given nothing.
template <class Make>
auto impatiently(double share, Make make) -> task<detail::value_of_work<Make>> {
  while (sim::chance(share)) {
    auto outcome = co_await within(any_time(500us), make);
    if (outcome.error() != errc::timed_out) co_return co_await std::move(outcome).or_fail();
  }
  co_return co_await make().or_fail();
}

/// Runs `server` until `clients` has ended, and then cancels it and waits for it.
task<> serve_during(sim::body server, sim::body clients);

/// Bytes that tell their stream and their place in it.
std::string pattern(unsigned stream, std::size_t offset, std::size_t size);

inline thread_local bool expectations_count = true;

template <class... Args>
void expect(bool holds, fmt::format_string<Args...> complaint, Args&&... args) {
  if (!holds && expectations_count)
    sim::check(false, fmt::format(complaint, std::forward<Args>(args)...));
}

}  // namespace pinshard::scenarios
