// Reads the JSON of /stats, and trusts none of it.
#include "stats.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <stdexcept>

namespace admin_client {
namespace {

using namespace pinshard;
using nlohmann::json;

constexpr std::uint64_t known_format = 1;
constexpr std::size_t longest_text = 64;
constexpr std::size_t max_shards = 1024;
constexpr std::size_t max_buckets = 256;
constexpr int deepest_nesting = 16;
// Far beyond any real time, and small enough to convert to an integer.
constexpr double max_seconds = 1e15;

/// Never leaves this file.
struct malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void expect(bool holds, std::string_view name, std::string_view kind) {
  if (!holds) throw malformed(fmt::format("{:?} is not {}", name, kind));
}

const json& member(const json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end()) throw malformed(fmt::format("\"{}\" is missing", name));
  return *found;
}

std::uint64_t as_count(const json& value, std::string_view name) {
  expect(value.is_number_unsigned(), name, "a count");
  return value.get<std::uint64_t>();
}

double as_seconds(const json& value, std::string_view name) {
  const double seconds = value.is_number() ? value.get<double>() : -1;
  expect(seconds >= 0 && seconds <= max_seconds, name, "a time");
  return seconds;
}

std::uint64_t count_in(const json& object, const char* name) {
  return as_count(member(object, name), name);
}

double seconds_in(const json& object, const char* name) {
  return as_seconds(member(object, name), name);
}

std::string text_in(const json& object, const char* name) {
  const json& value = member(object, name);
  expect(value.is_string(), name, "a string");
  std::string text = value.get_ref<const std::string&>().substr(0, longest_text);
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

const json& list_in(const json& object, const char* name, std::size_t most) {
  const json& value = member(object, name);
  expect(value.is_array() && value.size() <= most, name, fmt::format("a list of up to {}", most));
  return value;
}

histogram histogram_in(const json& shard, const char* name, const std::vector<double>& bounds) {
  const json& object = member(shard, name);
  histogram read{
      .bounds_seconds = bounds, .counts = {}, .sum_seconds = seconds_in(object, "sum_seconds")};
  for (const json& count : list_in(object, "counts", max_buckets + 1)) {
    read.counts.push_back(as_count(count, "counts"));
  }
  expect(read.counts.size() == bounds.size() + 1, "counts", "one longer than the buckets");
  return read;
}

shard_stats read_shard(const json& object, const std::vector<double>& bounds) {
  shard_stats read;
  read.shard = count_in(object, "shard");
  read.cpu = count_in(object, "cpu");
  read.stalled_seconds = seconds_in(object, "stalled_seconds");
  read.open_connections = count_in(object, "open_connections");
  read.ready_tasks = count_in(object, "ready_tasks");
  read.queued_jobs = count_in(object, "queued_jobs");
  read.queue_bytes = count_in(object, "queue_bytes");
  read.busy_seconds = seconds_in(object, "busy_seconds");
  read.stalls = count_in(object, "stalls");
  const json& counters = member(object, "counters");
  expect(counters.is_object(), "counters", "an object");
  for (const auto& [name, value] : counters.get_ref<const json::object_t&>()) {
    read.counters[name] = as_count(value, "counters");
  }
  read.request_time = histogram_in(object, "request_time", bounds);
  read.queue_delay = histogram_in(object, "queue_delay", bounds);
  return read;
}

stats read_server(const json& object) {
  stats read;
  read.program = text_in(object, "program");
  read.version = text_in(object, "version");
  read.state = text_in(object, "state");
  read.backend = text_in(object, "backend");
  read.pid = count_in(object, "pid");
  read.uptime_seconds = seconds_in(object, "uptime_seconds");
  read.resident_bytes = count_in(object, "resident_bytes");
  read.open_files_limit = count_in(object, "open_files_limit");
  read.global_jobs = count_in(object, "global_jobs");
  read.blocking_calls = count_in(object, "queued_blocking_calls");
  std::vector<double> bounds;
  for (const json& bound : list_in(object, "time_buckets_seconds", max_buckets)) {
    bounds.push_back(as_seconds(bound, "time_buckets_seconds"));
  }
  for (const json& shard : list_in(object, "shards", max_shards)) {
    read.shards.push_back(read_shard(shard, bounds));
  }
  return read;
}

bool limit_nesting(int depth, json::parse_event_t /*event*/, json& /*value*/) {
  if (depth > deepest_nesting) throw malformed("it is nested too deeply");
  return true;
}

}  // namespace

result<stats> parse_stats(std::string_view text) {
  try {
    const json document = json::parse(text, limit_nesting, /*allow_exceptions=*/false);
    if (!document.is_object()) throw malformed("it is not a JSON object");
    if (const auto format = count_in(document, "format"); format != known_format) {
      return error(errc::unsupported,
                   fmt::format("its /stats has format {}, and this tool reads {}: use the pinshard "
                               "of the server's version",
                               format, known_format));
    }
    return read_server(document);
  } catch (const malformed& mistake) {
    return error(errc::failed, fmt::format("in its /stats, {}", mistake.what()));
  }
}

}  // namespace admin_client
