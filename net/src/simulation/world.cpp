// Draws delays and partitions, and keeps the log and the first failure.
#include "world.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pinshard::detail::simulation {
namespace {

/// Often just before a power of two, where times that are kept in few bits come round.
time_point time_of_start(dice& lots) noexcept {
  if (lots.chance(0.5)) return time_point(lots.between(1s, 24h * 100));
  const duration round(std::int64_t{1} << lots.between(36, 54));
  return time_point(round - lots.of_any_scale(10s));
}

}  // namespace

world::world(std::uint64_t seed, bool traces)
    : lots(seed), time(time_of_start(lots), traces), weather(weather::drawn_with(lots)) {}

void world::take_time(duration usual_most) noexcept {
  const bool stalls = lots.chance(weather.stalls);
  time.pause(lots.between(1ns, usual_most) + (stalls ? lots.between(0ns, faults.max_stall) : 0ns));
}

duration world::latency() noexcept {
  return lots.between(faults.max_latency / 8, faults.max_latency);
}

std::size_t world::part_of(std::size_t size) noexcept {
  return lots.chance(weather.short_transfers) ? lots.of_any_scale(size) : size;
}

void world::partition(unsigned one, unsigned other, duration span) {
  cut_off_until_[std::minmax(one, other)] = later_by(time.now(), span);
  time.record("a partition begins, in nanoseconds", span.count());
}

bool world::lets_pass(unsigned from, unsigned to) {
  if (from == to) return true;
  const auto cut = cut_off_until_.find(std::minmax(from, to));
  if (cut != cut_off_until_.end() && time.now() < cut->second) return false;
  if (!lots.chance(faults.partitions)) return true;
  partition(from, to, lots.between(0ns, faults.max_partition));
  return false;
}

void world::fail(error cause) noexcept {
  if (failure_) return;
  time.trace("FAILS: " + cause.message());
  failure_ = std::move(cause);
}

void world::fail_and_halt(std::string why) noexcept {
  fail({errc::failed, std::move(why)});
  time.halt_now();
}

void world::log(unsigned host, std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  time.trace(line);
  // What follows a failure is only its aftermath.
  if (failure_) return;
  if (log_.size() == sim::report::max_log_lines) log_.pop_front();
  log_.push_back(fmt::format("host {}: {}", host, line));
}

}  // namespace pinshard::detail::simulation
