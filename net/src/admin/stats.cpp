// Writes a reading as JSON. Later versions may add fields, and change none.
#include "subject.hpp"
#include "user_series.hpp"

#include <unistd.h>
#include <nlohmann/json.hpp>

namespace pinshard::detail::admin {
namespace {

using json = nlohmann::ordered_json;

json describe(const time_histogram& times) {
  std::vector<std::uint64_t> counts(time_histogram::bounds + 1);
  for (std::size_t bucket = 0; std::uint64_t& each : counts) each = times.count(bucket++);
  return {{"counts", counts}, {"sum_seconds", times.sum_seconds()}};
}

json describe(const shard_reading& shard) {
  json tally;
  for (std::size_t number = 0; number != counter_count; ++number) {
    const auto which = static_cast<shard_counter>(number);
    tally[std::string(pinshard::name_of(which))] = shard.source->tally()[which];
  }
  return {{"shard", shard.source->index()},
          {"cpu", shard.cpu},
          {"busy_seconds", shard.busy_seconds},
          {"stalled_seconds", shard.stalled_seconds},
          {"stalls", shard.stalls},
          {"open_connections", shard.open_connections},
          {"ready_tasks", shard.ready_tasks},
          {"queued_jobs", shard.queued_jobs},
          {"queue_bytes", shard.queue_bytes},
          {"counters", tally},
          {"request_time", describe(shard.source->vitals().request_time)},
          {"queue_delay", describe(shard.source->vitals().queue_delay)}};
}

/// Summed over the shards.
json describe_users_own(const reading& found) {
  json all = json::array();
  for (const auto& [name, family] : metric_registry::of_process().all()) {
    for (const auto& [fixed, first_cell] : family.series) {
      std::vector<double> sums;
      for (const series_values& each : values_of(family, first_cell, found)) {
        sums.resize(each.cells.size());
        std::ranges::transform(sums, each.cells, sums.begin(), std::plus());
      }
      json& one =
          all.emplace_back(json{{"name", name}, {"type", name_of(family.kind)}, {"labels", fixed}});
      if (family.kind != metric_kind::histogram) {
        one["value"] = sums.front();
        continue;
      }
      one["bounds"] = family.bounds;
      one["counts"] = std::vector(sums.begin(), sums.end() - 1);
      one["sum"] = sums.back();
    }
  }
  return all;
}

}  // namespace

std::string as_stats(const reading& found) {
  std::vector<double> bounds(time_histogram::bounds);
  for (std::size_t at = 0; double& each : bounds) each = in_seconds(time_histogram::bound(at++));
  json shards = json::array();
  for (const shard_reading& each : found.shards) shards.push_back(describe(each));

  const json whole{{"format", 1},
                   {"program", found.program->name},
                   {"version", found.program->version},
                   {"pid", getpid()},
                   {"state", name_of(found.program->present_phase())},
                   {"uptime_seconds", found.uptime_seconds},
                   {"backend", found.backend},
                   {"resident_bytes", found.resident_bytes},
                   {"open_files_limit", found.open_files_limit},
                   {"global_jobs", found.global_jobs},
                   {"queued_blocking_calls", found.blocking_calls},
                   {"time_buckets_seconds", bounds},
                   {"shards", shards},
                   {"metrics", describe_users_own(found)}};
  return whole.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace pinshard::detail::admin
