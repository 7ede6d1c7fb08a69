// What all parts of one simulation share: time, chance, faults and the verdict.
#pragma once

#include "dice.hpp"
#include "timeline.hpp"
#include "weather.hpp"

#include <pinshard/net/simulation.hpp>

#include <deque>
#include <map>
#include <string>
#include <utility>

namespace pinshard::detail::simulation {

class world {
 public:
  world(std::uint64_t seed, bool traces);

  /// The running fiber does a little work, and is now and then held up for long.
  void take_time(duration usual_most) noexcept;
  [[nodiscard]] duration latency() noexcept;
  /// All of `size`, or by the weather's whim only a part.
  [[nodiscard]] std::size_t part_of(std::size_t size) noexcept;

  void partition(unsigned one, unsigned other, duration span);
  /// For a packet between two hosts, which may also be the start of a partition.
  [[nodiscard]] bool lets_pass(unsigned from, unsigned to);

  /// Only the first counts.
  void fail(error cause) noexcept;
  /// For a broken rule of the kernel's, after which memory is not to be trusted. Not in an action.
  [[noreturn]] void fail_and_halt(std::string why) noexcept;
  [[nodiscard]] const error& failure() const noexcept { return failure_; }

  void log(unsigned host, std::string_view line);
  [[nodiscard]] const std::deque<std::string>& last_log_lines() const noexcept { return log_; }

  dice lots;
  timeline time;
  simulation::weather weather;
  sim::faults faults;

 private:
  std::map<std::pair<unsigned, unsigned>, time_point> cut_off_until_;
  error failure_;
  std::deque<std::string> log_;
};

}  // namespace pinshard::detail::simulation
