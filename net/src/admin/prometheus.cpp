// Writes a reading in version 0.0.4 of Prometheus's text format.
#include "subject.hpp"
#include "user_series.hpp"

#include <pinshard/net/log.hpp>

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <iterator>

namespace pinshard::detail::admin {
namespace {

enum class within_quotes : bool { no, yes };

std::string escape(std::string_view text, within_quotes quoted) {
  std::string safe;
  for (const char each : text) {
    const bool special =
        each == '\\' || each == '\n' || (each == '"' && quoted == within_quotes::yes);
    if (special) safe += '\\';
    safe += each == '\n' ? 'n' : each;
  }
  return safe;
}

std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name, escape(value, within_quotes::yes));
}

class page {
 public:
  void begin_family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name,
                   escape(help.empty() ? name : help, within_quotes::no), type);
  }

  template <class Number>
  void add(std::string_view labels, Number value, std::string_view suffix = "") {
    const bool braced = !labels.empty();
    fmt::format_to(std::back_inserter(text_), "{}{}{}{}{} {}\n", name_, suffix, braced ? "{" : "",
                   labels, braced ? "}" : "", spelled(value));
  }

  /// `cells` as metric_family lays them out.
  void add_histogram(std::string_view labels, std::span<const double> bounds,
                     std::span<const double> cells) {
    double count = 0;
    for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
      const double bound = bucket < bounds.size() ? bounds[bucket] : INFINITY;
      add(fmt::format("{},le=\"{}\"", labels, spelled(bound)), count += cells[bucket], "_bucket");
    }
    add(labels, cells.back(), "_sum");
    add(labels, count, "_count");
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string spelled(std::uint64_t value) { return std::to_string(value); }
  static std::string spelled(double value) {
    if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
    return std::isnan(value) ? "NaN" : fmt::to_string(value);
  }

  std::string text_;
  std::string name_;
};

std::string label_of(const shard_reading& shard) {
  return label("shard", std::to_string(shard.source->index()));
}

std::string_view type_of(std::string_view name) {
  return name.ends_with("_total") ? "counter" : "gauge";
}

void add_process(page& out, const reading& found) {
  out.begin_family("pinshard_info", "gauge", "What is running. Always 1.");
  out.add(fmt::format("{},{},{}", label("program", found.program->name),
                      label("version", found.program->version), label("backend", found.backend)),
          1.0);
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    out.begin_family(name, type_of(name), help);
    out.add("", value);
  };
  add("pinshard_uptime_seconds", found.uptime_seconds, "Time since the shards started.");
  add("pinshard_global_jobs", found.global_jobs, "Jobs in the queue that the shards share.");
  add("pinshard_queued_blocking_calls", found.blocking_calls, "Calls that wait for a thread.");
  add("pinshard_dropped_log_lines_total", dropped_log_lines(),
      "Lines lost because standard error was too slow.");
  add("pinshard_dropped_series_total", metric_registry::of_process().dropped_series(),
      "Times that a metric was made beyond the limit on series.");
  add("process_resident_memory_bytes", found.resident_bytes, "Resident memory.");
  add("process_max_fds", found.open_files_limit, "The limit on open files.");
}

void add_shards(page& out, const reading& found) {
  const auto add = [&](std::string_view name, auto value_of, std::string_view help) {
    out.begin_family(name, type_of(name), help);
    for (const shard_reading& each : found.shards) {
      out.add(label_of(each), std::invoke(value_of, each));
    }
  };
  add("pinshard_open_connections", &shard_reading::open_connections,
      "Connections that are open, accepted or made.");
  add("pinshard_busy_seconds_total", &shard_reading::busy_seconds,
      "Time in which the shard had something to do. Spinning is not counted.");
  add("pinshard_ready_tasks", &shard_reading::ready_tasks, "Tasks that wait for their turn.");
  add("pinshard_queued_jobs", &shard_reading::queued_jobs, "Jobs in the shard's own queue.");
  add("pinshard_queue_bytes", &shard_reading::queue_bytes,
      "Memory in the input and output queues of connections.");
  add("pinshard_stalls_total", &shard_reading::stalls,
      "Times that something held the shard for longer than --stall-time.");
  add("pinshard_stalled_seconds", &shard_reading::stalled_seconds,
      "The length of the present stall, or 0.");

  const std::size_t counted =
      found.program->has_native_stack ? counter_count : std::to_underlying(first_native_counter);
  for (std::size_t number = 0; number != counted; ++number) {
    const auto which = static_cast<shard_counter>(number);
    add(
        fmt::format("pinshard_{}_total", pinshard::name_of(which)),
        [which](const shard_reading& each) { return each.source->tally()[which]; },
        meaning_of(which));
  }
}

void add_times(page& out, const reading& found, std::string_view name,
               time_histogram shard_vitals::* which, std::string_view help) {
  std::array<double, time_histogram::bounds> bounds{};
  for (std::size_t at = 0; double& each : bounds) each = in_seconds(time_histogram::bound(at++));
  out.begin_family(name, "histogram", help);
  for (const shard_reading& each : found.shards) {
    const time_histogram& times = each.source->vitals().*which;
    std::vector<double> cells;
    for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
      cells.push_back(static_cast<double>(times.count(bucket)));
    }
    cells.push_back(times.sum_seconds());
    out.add_histogram(label_of(each), bounds, cells);
  }
}

void add_users_own(page& out, const reading& found) {
  for (const auto& [name, family] : metric_registry::of_process().all()) {
    out.begin_family(name, name_of(family.kind), family.help);
    for (const auto& [fixed, first_cell] : family.series) {
      std::string own_labels;
      for (const auto& [key, value] : fixed) own_labels += "," + label(key, value);
      for (const series_values& each : values_of(family, first_cell, found)) {
        const std::string labels = label("shard", each.shard) + own_labels;
        if (family.kind == metric_kind::histogram) {
          out.add_histogram(labels, family.bounds, each.cells);
        } else {
          out.add(labels, each.cells.front());
        }
      }
    }
  }
}

}  // namespace

std::string as_metrics(const reading& found) {
  page out;
  add_process(out, found);
  add_shards(out, found);
  add_times(out, found, "pinshard_request_seconds", &shard_vitals::request_time,
            "From the turn in which a request began to the end of that in which it was answered.");
  add_times(out, found, "pinshard_queue_delay_seconds", &shard_vitals::queue_delay,
            "For each ready task, the time until all that were ready with it had run.");
  add_users_own(out, found);
  return out.take();
}

}  // namespace pinshard::detail::admin
