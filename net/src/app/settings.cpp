// Declares the standard flags.
#include "settings.hpp"

#include "../text.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>

namespace pinshard::detail {
namespace {

template <class Value>
using choice = std::pair<std::string_view, Value>;

template <class Value, std::size_t Count>
result<Value> choose(std::string_view text, const std::array<choice<Value>, Count>& choices) {
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
  }
  return error(errc::invalid_argument, fmt::format("{} is not one of {}", in_quotes(text),
                                                   fmt::join(std::views::keys(choices), ", ")));
}

result<log_level> parse_log_level(std::string_view text) {
  return choose(text, std::to_array<choice<log_level>>({{"debug", log_level::debug},
                                                        {"info", log_level::info},
                                                        {"warning", log_level::warning},
                                                        {"error", log_level::error},
                                                        {"off", log_level::off}}));
}

result<bool> parse_switch(std::string_view text) {
  return choose(text, std::to_array<choice<bool>>({{"on", true}, {"off", false}}));
}

result<> check_backend(std::string_view text) {
  return choose(text, std::to_array<choice<bool>>({{"auto", true}, {"uring", true}})).error();
}

result<uring_features> parse_features_to_avoid(std::string_view text) {
  using feature = bool uring_features::*;
  constexpr auto features =
      std::to_array<choice<feature>>({{"registered-ring", &uring_features::registered_ring},
                                      {"receive-cap", &uring_features::receive_cap},
                                      {"direct-descriptors", &uring_features::direct_descriptors},
                                      {"no-iowait", &uring_features::no_iowait}});
  uring_features kept;
  for (const auto name : std::views::split(text, ',')) {
    const auto avoided = choose(std::string_view(name.begin(), name.end()), features);
    if (!avoided) return avoided.error();
    kept.*(*avoided) = false;
  }
  return kept;
}

result<std::optional<duration>> parse_spin(std::string_view text) {
  if (text == "adaptive") return std::optional<duration>();
  auto span = parse_duration(text);
  if (!span) return span.error();
  return *span;
}

result<duration> parse_idle_timeout(std::string_view text) {
  auto span = parse_duration(text);
  if (span && *span == 0ns) return forever;
  return span;
}

template <class Count>
auto count_up_to(std::int64_t most) {
  return [most](std::string_view text) -> result<Count> {
    const auto count = parse_integer(text, 1, most);
    if (!count) return count.error();
    return static_cast<Count>(*count);
  };
}

}  // namespace

void add_server_flags(flag_set& flags, app_settings& settings) {
  server_defaults& servers = settings.servers;
  flags.add("--listen", "ADDRESS", settings.listen,
            fmt::format("host:port, [v6]:port, or :port for every interface;\n"
                        "port 0 picks one (default: {})",
                        settings.listen),
            address::resolve_blocking);
  flags.add("--max-connections", "N", servers.max_connections,
            "accepting pauses at this many\n(default: what the limit on open files allows)",
            count_up_to<std::size_t>(1'000'000'000));
  flags.add("--idle-timeout", "TIME", servers.idle_timeout,
            fmt::format("drop a peer that is silent for this long;\n0 never does (default: {})",
                        format_duration(servers.idle_timeout)),
            parse_idle_timeout);
  flags.add("--drain-timeout", servers.drain_timeout,
            "how long connections get to finish\nafter SIGTERM or SIGINT");
}

void add_shard_flags(flag_set& flags, app_settings& settings) {
  runtime_options& runtime = settings.runtime;
  flags.add("--shards", "N", runtime.shards,
            "how many shards to run (default: one for\neach allowed CPU, within the quota)",
            count_up_to<unsigned>(runtime_options::max_shards));
  flags.add("--cpus", "LIST", runtime.cpus, "the CPUs to pin the shards to, such as 0-3,8",
            parse_cpu_list);
  flags.add({.name = "--backend",
             .value_name = "NAME",
             .help = "auto or uring (default: auto)",
             .store = check_backend});
  flags.add("--spin", "TIME", runtime.spin,
            "how long an idle shard polls before it sleeps;\n0 never does (default: adaptive)",
            parse_spin);
  flags.add("--steal", "on|off", runtime.steal,
            "whether idle shards take jobs from busy\nones (default: on)", parse_switch);
  flags.add("--slice", runtime.slice,
            "how long a shard runs jobs before it\nturns to its I/O again");
  flags.add("--blocking-threads", runtime.blocking_threads,
            "the most threads that make blocking\ncalls at once", 1,
            runtime_options::most_blocking_threads);
  flags.add("--ring-entries", runtime.driver.ring_entries,
            "operations that one entry into the\nkernel can carry",
            driver_options::least_ring_entries, driver_options::most_ring_entries);
  flags.add("--receive-buffers", runtime.driver.receive_buffers,
            "the most 20 KiB buffers that a shard\nlends the kernel", 1,
            driver_options::most_receive_buffers);
  flags.add("--pool-size", "SIZE", runtime.pool_bytes,
            "freed memory that a shard keeps for each\nsize of frame or buffer (default: 8MiB)",
            parse_size);
  flags.add("--uring-without", "LIST", runtime.driver.features,
            "io_uring features to leave unused: registered-ring,\nreceive-cap, direct-descriptors, "
            "no-iowait",
            parse_features_to_avoid);
  flags.add("--log-level", "LEVEL", settings.least_logged,
            "debug, info, warning, error or off\n(default: info)", parse_log_level);
}

}  // namespace pinshard::detail
