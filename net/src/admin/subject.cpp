// Reads what the shards publish.
#include "subject.hpp"

#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/time.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace pinshard::detail::admin {
namespace {

std::uint64_t open_connections(const shard_counters& tally) {
  const std::uint64_t gone =
      tally[shard_counter::connections_closed] + tally[shard_counter::moves_out];
  const std::uint64_t came =
      tally[shard_counter::connections_opened] + tally[shard_counter::moves_in];
  return came - std::min(came, gone);
}

std::uint64_t resident_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::uint64_t open_files_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace

std::string_view name_of(phase which) noexcept {
  return std::to_array({"starting", "serving", "draining"}).at(std::to_underlying(which));
}

subject::subject(runtime& shards, const stall_detector& stalls, program_facts program)
    : runtime_(&shards),
      stalls_(&stalls),
      program_(std::move(program)),
      busy_times_(shards.shard_count()) {
  const result<> met = shards.run([this] {
    started_ = now();
    for (unsigned index = 0; index != shard_count(); ++index) {
      shards_.push_back(&shard::current().sibling(index));
    }
  });
  require(static_cast<bool>(met), "the admin port needs a runtime that is running");
}

reading subject::read() {
  const time_point time = now();
  reading found{.program = &program_,
                .backend = shards_.front()->io().name(),
                .uptime_seconds = in_seconds(time - started_),
                .resident_bytes = resident_bytes(),
                .open_files_limit = open_files_limit()};
  for (shard* each : shards_) {
    const unsigned index = each->index();
    const queue_depths queued = queue_depths_of(*each);
    // With stealing off each shard has a "global" queue of its own, and else they share one.
    found.global_jobs = queued.global_jobs + (program_.shares_jobs ? 0 : found.global_jobs);
    found.blocking_calls = queued.blocking_calls;
    // Two readings can cross by microseconds, which Prometheus would take for a restart.
    busy_times_[index] = std::max(busy_times_[index], each->load().busy_time(now()));
    found.shards.push_back({.source = each,
                            .cpu = runtime_->cpu_of(index),
                            .busy_seconds = in_seconds(busy_times_[index]),
                            .stalled_seconds = in_seconds(stalls_->stalled_for(index)),
                            .stalls = stalls_->stalls(index),
                            .open_connections = open_connections(each->tally()),
                            .ready_tasks = each->vitals().ready_tasks.get(),
                            .queued_jobs = queued.jobs,
                            .queue_bytes = each->vitals().queue_bytes.get()});
  }
  return found;
}

}  // namespace pinshard::detail::admin
