// Runs real servers and clients on simulated hosts, on one thread, in virtual time, from a seed.
//
// It is a library of its own, for tests: link pinshard-simulation.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/sched/runtime.hpp>
#include <pinshard/sched/task.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::sim {

/// What goes wrong. Each share is from 0 to 1. By default things are only late: the seed always
/// varies the timing, the order of completions and the sizes of reads and writes.
struct faults {
  /// The longest that a packet takes from one socket to another.
  duration max_latency = 200us;
  /// The longest that a shard is now and then kept from its core.
  duration max_stall = 3ms;

  /// Of the packets with data between kernel sockets: the connection is reset instead.
  double resets = 0;
  /// Of the attempts to open or accept a kernel socket: no descriptor is to be had.
  double descriptor_shortages = 0;
  /// Of the packets between two hosts: they are cut off from each other, for up to the next.
  double partitions = 0;
  duration max_partition = 5s;

  // Of the packets under the native stack.

  double packet_loss = 0;
  double packet_duplication = 0;
  double packet_corruption = 0;
  double packet_reordering = 0;
};

struct host_options {
  static constexpr std::size_t max_open_files = 1U << 20U;

  /// It has two shards unless this says otherwise. `cpus`, `driver` and `seed` have no effect.
  runtime_options runtime{};
  /// Hosts reach each other only if they have the same.
  tcp::stack stack = tcp::stack::kernel;
  /// As ulimit -n, for its sockets.
  std::size_t open_files = 20'000;
};

struct options {
  /// Host 1, on which the body runs.
  host_options host{};
  sim::faults faults{};
  /// A run fails if it takes longer than this in virtual time, or more events than the next.
  duration time_limit = forever;
  std::uint64_t max_events = 20'000'000;
  /// Writes each event and each line of the log to standard error as it happens. So does
  /// PINSHARD_SIMULATION_TRACE=1 in the environment.
  bool trace = false;

  /// For explore(): how many seeds it tries, from 1 up.
  std::uint64_t seeds = 100;
  /// Asked after each run, for failures that the body does not return: give it
  /// testing::Test::HasFailure.
  std::function<bool()> has_failed{};
};

/// What became of one run.
struct report {
  static constexpr std::size_t max_log_lines = 100;

  /// True if it passed.
  explicit operator bool() const noexcept { return !failure; }
  /// Over all shards of all hosts.
  [[nodiscard]] std::uint64_t total(shard_counter which) const noexcept {
    return totals[static_cast<std::size_t>(which)];
  }

  std::uint64_t seed = 0;
  /// After a deadlock, a leak or a limit its message has the tree of tasks.
  error failure;
  /// Of every event and its time. Two runs with the same digest did the same.
  std::uint64_t digest = 0;
  std::uint64_t events = 0;
  duration virtual_time{};
  /// The last lines that the hosts logged.
  std::vector<std::string> log;
  /// For the library: use total().
  std::array<std::uint64_t, detail::counter_count> totals{};
};

/// After a failure: the seed, the cause, the log, and how to replay it.
std::ostream& operator<<(std::ostream& out, const report& shown);

using body = std::function<task<>()>;

/// Runs `main` on shard 0 of host 1, on the calling thread, which must not be a shard. It fails if
/// `main` or a check() does, if all wait for what cannot come, or if a task or a socket is left
/// over.
[[nodiscard]] report run(std::uint64_t seed, const options& settings, const body& main);

/// Gives the first run that fails, or else the last. If the environment has
/// PINSHARD_SIMULATION_SEED it runs only that seed.
[[nodiscard]] report explore(const options& settings, const body& main);

// The rest is for the tasks, jobs and blocking calls of a simulation.

inline constexpr unsigned max_hosts = 250;

/// 10.0.0.N. Hosts are numbered from 1, and have only IPv4.
[[nodiscard]] address address_of(unsigned host, std::uint16_t port = 0) noexcept;

/// Starts a runtime on `host`, runs `main` on its shard 0, and stops it again. Cancellation is
/// passed on. To restart a server, call this again for the same host.
task<> run_host(unsigned host, host_options settings, body main);

/// Keeps the calling shard or blocking call busy for `span`, while all others go on. It stands for
/// work, since real work takes no virtual time. Hold no lock meanwhile.
void compute(duration span) noexcept;

/// No packet passes between the two for `span`, which may be forever. 0 ends a partition.
void partition(unsigned one_host, unsigned other_host, duration span) noexcept;
/// From now on. A share or a time that is out of range fails the run.
void set_faults(const faults& wanted);

/// A number from `least` to `most`, both included, that the seed decides.
[[nodiscard]] std::uint64_t pick(std::uint64_t least, std::uint64_t most) noexcept;
[[nodiscard]] duration pick(duration least, duration most) noexcept;
/// True for that share of the calls.
[[nodiscard]] bool chance(double share) noexcept;

/// Fails the run unless `holds`, even where an error would only be logged, as in a handler.
void check(bool holds, std::string_view complaint);

}  // namespace pinshard::sim
