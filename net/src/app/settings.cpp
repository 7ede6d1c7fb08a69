// Declares the standard settings. scripts/write_settings.py carries them into the manual.
#include "settings.hpp"

#include "../dns/host_name.hpp"
#include "../tcp/settings.hpp"
#include "value_kinds.hpp"

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/detail/pool_size.hpp>

#include <fmt/format.h>

#include <memory>
#include <ranges>

namespace pinshard::detail {
namespace {

using kinds::count;
using kinds::kind;
using kinds::on_or_off;
using kinds::one_of;
using kinds::or_unset;
using kinds::or_word;
using kinds::size;
using kinds::time;
using kinds::time_or_never;

constexpr std::int64_t max_connections = 1'000'000'000;

/// The default is what `target` holds now. In `help`, "{}" stands for the kind's range.
template <class Value>
void declare(flag_set& flags, std::string name, Value& target, const kind<Value>& values,
             std::string_view help) {
  flags.add(std::move(name), values.name, target, fmt::format(fmt::runtime(help), values.range),
            values.parse, values.format);
}

kind<std::vector<unsigned>> cpu_list() {
  return {.name = "LIST", .parse = parse_cpu_list, .format = [](const std::vector<unsigned>& cpus) {
            return fmt::format("{}", fmt::join(cpus, ","));
          }};
}

kind<uring_features> features_to_avoid() {
  using feature = bool uring_features::*;
  const auto features =
      one_of<feature>({{"registered-ring", &uring_features::registered_ring},
                       {"receive-cap", &uring_features::receive_cap},
                       {"direct-descriptors", &uring_features::direct_descriptors},
                       {"no-iowait", &uring_features::no_iowait}});
  const auto parse = [features](std::string_view text) -> result<uring_features> {
    uring_features kept;
    for (const auto name : std::views::split(text, ',')) {
      const auto avoided = features.parse(std::string_view(name));
      if (!avoided) return avoided.error();
      kept.*(*avoided) = false;
    }
    return kept;
  };
  return {.name = "LIST", .parse = parse, .format = [](const uring_features&) { return ""; }};
}

result<address> parse_gateway(std::string_view text) {
  auto host = address::parse(std::string(text) + ":0");
  if (host && host->family() == address_family::ipv4) return host;
  return error(errc::invalid_argument, in_quotes(text) + " is not an IPv4 address");
}

result<address> parse_admin_address(std::string_view text) {
  if (text.find_first_not_of("0123456789") != std::string_view::npos) {
    return address::resolve_blocking(text);
  }
  const auto port = parse_integer(text, 0, UINT16_MAX);
  if (!port) return port.error();
  return address::loopback(static_cast<std::uint16_t>(*port));
}

result<duration> parse_stall_time(std::string_view text) {
  result<duration> read = time_or_never().parse(text);
  if (!read || *read >= 1ms) return read;
  return error(errc::invalid_argument, in_quotes(text) + " is too short: give 1ms or more, or 0");
}

void declare_serving(flag_set& flags, app_settings& settings) {
  server_defaults& servers = settings.servers;
  flags.heading("Serving");
  // It has no check: a host's name that has been overridden may well be one that is unknown here.
  flags.add(
      {.name = "--listen",
       .value_name = "ADDRESS",
       .help = "host:port, [v6]:port, :port for every interface, or unix:PATH. Port 0 picks one",
       .store = [&settings](std::string_view text) -> result<> {
         const auto local = address::resolve_blocking(text);
         if (local) settings.listen = *local;
         settings.listen_was_given = true;
         return local.error();
       },
       .default_value = settings.listen.to_string()});
  declare(flags, "--max-connections", servers.max_connections,
          or_unset(count<std::size_t>(1, max_connections)),
          "accepting pauses at this many. auto is what the limit on open files allows");
  declare(flags, "--idle-timeout", servers.idle_timeout, time_or_never(),
          "drops a peer that is silent for this long. 0 never does");
  declare(flags, "--drain-timeout", servers.drain_timeout, time(),
          "how long connections get to finish after a signal");
  declare(flags, "--rebalance", servers.rebalance, on_or_off(),
          "whether connections move from a busy shard to one that is not");
  load_limits& limits = settings.runtime.limits;
  declare(flags, "--shed-delay", limits.shed_delay, time_or_never(),
          "in an overload, requests that have waited this long are refused. 0 never refuses");
  declare(flags, "--shed-after", limits.shed_after, time(),
          "how long such waits must go on to make an overload");
}

void declare_tcp(flag_set& flags, server_defaults& servers) {
  const auto queue_size = size(1, buffer::max_size);
  flags.heading("TCP connections");
  declare(flags, "--backlog", servers.backlog, count<unsigned>(1, max_backlog),
          "how many may wait to be accepted, {} and within net.core.somaxconn");
  declare(flags, "--input-limit", servers.input_limit, queue_size,
          "a connection stops receiving at this many unread bytes, {}");
  declare(flags, "--output-limit", servers.output_limit, queue_size,
          "a write waits while its connection has this much queued, {}");
  declare(flags, "--kernel-receive-buffer", servers.kernel_receive_buffer, or_unset(queue_size),
          "SO_RCVBUF for accepted connections, {}. With auto the kernel sizes it");
  declare(flags, "--kernel-send-buffer", servers.kernel_send_buffer, or_unset(queue_size),
          "SO_SNDBUF, likewise");
  declare(flags, "--keepalive", servers.keepalive,
          or_unset(time(shortest_keepalive, longest_keepalive), "off"),
          "probes a client that has been silent for this long, {}");
}

kind<std::string> file_name() {
  const auto parse = [](std::string_view text) -> result<std::string> {
    // Or a variable that is not set would turn TLS off without a word.
    if (text.empty()) return error(errc::invalid_argument, "give a file's name, or off");
    return std::string(text);
  };
  const auto format = [](const std::string& path) { return path; };
  return or_word(kind<std::string>{.name = "FILE", .parse = parse, .format = format}, "off", {});
}

void declare_tls(flag_set& flags, app_settings& settings) {
  flags.heading("TLS");
  declare(flags, "--tls-cert", settings.tls_identity.certificate_file, file_name(),
          "serves TLS with this certificate and its chain, in PEM. SIGHUP reloads it");
  declare(flags, "--tls-key", settings.tls_identity.key_file, file_name(),
          "its private key, which may be in the same file");
  declare(flags, "--tls-client-ca", settings.tls.client_authorities_file, file_name(),
          "lets in only clients with a certificate that one of these authorities has signed");
  declare(flags, "--tls-handshake-timeout", settings.tls.handshake_timeout, time_or_never(),
          "how long a client may take over its handshake. 0 is no limit");
}

result<> check_tls(const app_settings& settings) {
  const bool has_certificate = !settings.tls_identity.certificate_file.empty();
  const bool has_key = !settings.tls_identity.key_file.empty();
  if (has_certificate && !has_key) {
    return error(errc::invalid_argument, "--tls-cert needs --tls-key, which may be the same file");
  }
  if (has_certificate || (!has_key && settings.tls.client_authorities_file.empty())) return {};
  return error(errc::invalid_argument,
               fmt::format("{} needs --tls-cert", has_key ? "--tls-key" : "--tls-client-ca"));
}

void declare_http(flag_set& flags, request_limits& limits) {
  const auto head_size = size(request_limits::min_head, request_limits::max_head);
  flags.heading("HTTP requests");
  declare(flags, "--http-line-limit", limits.line_limit, head_size, "the longest request line, {}");
  declare(flags, "--http-header-limit", limits.header_limit, head_size,
          "the most for all header fields together, and again for the trailer, {}");
  declare(flags, "--http-body-limit", limits.body_limit, size(), "the largest body");
  declare(flags, "--http-header-timeout", limits.header_timeout, time_or_never(),
          "the most time from a request's first byte to the end of its header. 0 is no limit");
  declare(flags, "--http-body-timeout", limits.body_timeout, time_or_never(),
          "how far a body may fall behind --http-min-body-rate. 0 is no limit");
  declare(flags, "--http-min-body-rate", limits.min_body_rate, size(),
          "bytes a second. With 0, --http-body-timeout is the longest silence");
}

void declare_websocket(flag_set& flags, server_defaults& servers) {
  flags.heading("WebSocket");
  declare(flags, "--websocket-message-limit", servers.websocket_message_limit,
          size(1, buffer::max_size), "the largest message that is taken, {}");
}

void declare_watching(flag_set& flags, app_settings& settings) {
  flags.heading("Watching");
  // It has no check either.
  flags.add(
      {.name = "--admin",
       .value_name = "ADDRESS",
       .help = "serves /metrics, /health, /stats, /tasks and /trace. A bare port means loopback",
       .store = [&settings](std::string_view text) -> result<> {
         if (text == "off") return {};
         const auto local = parse_admin_address(text);
         if (local) settings.admin = *local;
         return local.error();
       },
       .default_value = "off"});
  kind<duration> stall_times = time_or_never();
  stall_times.parse = parse_stall_time;
  declare(
      flags, "--stall-time", settings.stall_time, stall_times,
      "logs the stack of what holds a shard for this long, which is at least 1ms. 0 never does");
}

void declare_shards(flag_set& flags, runtime_options& runtime) {
  flags.heading("Shards");
  declare(flags, "--shards", runtime.shards,
          or_unset(count<unsigned>(1, runtime_options::max_shards)),
          "how many to run, {}. auto is one for each allowed CPU, within the cgroup's quota. More "
          "shards than CPUs gives a warning");
  declare(flags, "--cpus", runtime.cpus, or_word(cpu_list(), "auto", {}),
          "where to pin them, such as 0-3,8, as for taskset. auto is the allowed CPUs, physical "
          "cores before their siblings");
  declare(flags, "--spin", runtime.spin, or_word(or_unset(time(), "adaptive"), "always", forever),
          "how long an idle shard polls before it sleeps. 0 never polls, always never sleeps, and "
          "adaptive polls briefly while that has been finding work");
  declare(flags, "--steal", runtime.steal, on_or_off(),
          "whether idle shards take jobs from busy ones");
  declare(flags, "--slice", runtime.slice,
          time(runtime_options::min_slice, runtime_options::max_slice),
          "how long a shard runs jobs before it turns to its I/O again, {}");
  declare(flags, "--max-turn", runtime.limits.max_turn, time_or_never(),
          "how long tasks that have proved slow may run between two looks at I/O and timers. 0 is "
          "no limit");
  declare(flags, "--blocking-threads", runtime.blocking_threads,
          count<unsigned>(1, runtime_options::max_blocking_threads),
          "the most threads that make blocking calls at once, {}");
  declare(flags, "--pool-size", runtime.pool_size, or_unset(size()),
          "freed memory that a shard keeps for each size of frame or buffer. auto is " +
              format_size(usual_pool_size) +
              ", and 0 under AddressSanitizer, so that it sees every lifetime");
  declare(flags, "--queue-memory", runtime.limits.queue_memory, size(load_limits::min_queue_memory),
          "what the queues of a shard's connections may hold together, {}");
}

void declare_driver(flag_set& flags, driver_options& driver) {
  flags.heading("The kernel");
  declare(flags, "--backend", driver.backend,
          one_of<backend>(
              {{"auto", backend::automatic}, {"uring", backend::uring}, {"epoll", backend::epoll}}),
          "how shards talk to it. auto is io_uring where that can be had, and else epoll");
  declare(flags, "--ring-entries", driver.ring_entries,
          count<unsigned>(driver_options::min_ring_entries, driver_options::max_ring_entries),
          "operations that one entry into the kernel can carry, {}");
  declare(
      flags, "--receive-buffers", driver.receive_buffers,
      count<unsigned>(1, driver_options::max_receive_buffers),
      "the most 20 KiB buffers that a shard lends the kernel, {}. It adds them as it needs them");
  declare(flags, "--uring-without", driver.features, features_to_avoid(),
          "io_uring features to leave unused: registered-ring, receive-cap, direct-descriptors, "
          "no-iowait. The last three give the path of Linux 6.1");
}

flag_set dpdk_flags(dpdk_options& dpdk) {
  flag_set flags;
  flags.add("--dpdk-args", "ARGUMENTS", dpdk.arguments,
            "for DPDK's EAL, as one word. They must give exactly one port, with a pair of queues "
            "for each shard",
            [](std::string_view text) { return result<std::string>(std::string(text)); });
  flags.add("--ip", "ADDRESS/PREFIX", dpdk.network,
            "the IPv4 address and subnet on that port, and the default host of --listen",
            native_network::parse);
  flags.add("--gateway", "ADDRESS", dpdk.network.gateway, "the router for peers beyond that subnet",
            parse_gateway);
  declare(flags, "--mtu", dpdk.mtu, count<unsigned>(dpdk_options::min_mtu, dpdk_options::max_mtu),
          "the largest IP packet, {}");
  declare(flags, "--packets", dpdk.packets_per_shard,
          count<unsigned>(dpdk_options::min_packets, dpdk_options::max_packets),
          "the size of each shard's pool of packets, {}");
  declare(flags, "--native-connections", dpdk.limits.max_connections,
          count<std::size_t>(1, max_connections),
          "the most connections on a shard, in any state. Beyond it SYNs are ignored");
  declare(flags, "--native-time-wait", dpdk.limits.max_time_wait,
          count<std::size_t>(0, max_connections),
          "the most connections that a shard keeps in TIME_WAIT, or closed and waiting for a FIN");
  declare(flags, "--native-reassembly", dpdk.limits.reassembly_limit, size(),
          "the most that a shard holds of data that came out of order");
  return flags;
}

void declare_stack(flag_set& flags, app_settings& settings) {
  flags.heading("Kernel bypass");
  // So that --stack kernel can override a file that was written for DPDK, and leave the rest idle.
  const auto was_named = std::make_shared<bool>(false);
  kind<bool> stacks = one_of<bool>({{"kernel", false}, {"dpdk", true}});
  stacks.parse = [was_named, parse = stacks.parse](std::string_view text) {
    *was_named = *was_named || text == "dpdk";
    return parse(text);
  };
  declare(flags, "--stack", settings.wants_dpdk, stacks,
          "whose TCP to use. The settings below need dpdk");
  const flag_set dependent = dpdk_flags(settings.dpdk_if_wanted);
  for (flag each : dependent.all()) {
    each.heading.clear();
    each.store = [was_named, store = each.store](std::string_view text) -> result<> {
      if (!*was_named) return error(errc::invalid_argument, "this needs --stack dpdk");
      return store(text);
    };
    flags.add(std::move(each));
  }
}

void declare_names(flag_set& flags, server_defaults& defaults) {
  const auto format = [](const std::vector<address>& servers) {
    return fmt::format("{}", fmt::join(servers, ","));
  };
  const kind<std::vector<address>> list{
      .name = "LIST", .parse = parse_name_servers, .format = format};
  flags.heading("Host names");
  declare(flags, "--name-servers", defaults.name_servers, or_word(list, "auto", {}),
          "whom to ask for the address of a host to connect to, such as 192.0.2.1,[::1]:5353. auto "
          "is those of /etc/resolv.conf");
}

void declare_logging(flag_set& flags, app_settings& settings) {
  flags.heading("The log");
  const auto levels = one_of<log_level>({{"debug", log_level::debug},
                                         {"info", log_level::info},
                                         {"warning", log_level::warning},
                                         {"error", log_level::error},
                                         {"off", log_level::off}});
  declare(flags, "--log-level", settings.least_logged, levels, "the least that is logged");
}

}  // namespace

flag_set standard_flags(app_settings& settings, bool server) {
  flag_set flags;
  if (server) {
    declare_serving(flags, settings);
    declare_tcp(flags, settings.servers);
    declare_tls(flags, settings);
    declare_http(flags, settings.servers.http);
    declare_websocket(flags, settings.servers);
    declare_watching(flags, settings);
  }
  declare_shards(flags, settings.runtime);
  declare_driver(flags, settings.runtime.driver);
  declare_stack(flags, settings);
  declare_names(flags, settings.servers);
  declare_logging(flags, settings);
  return flags;
}

result<> reconcile(app_settings& settings) {
  if (result<> paired = check_tls(settings); !paired) return paired;
  if (!settings.wants_dpdk) return {};
  const address& ip = settings.dpdk.emplace(settings.dpdk_if_wanted).network.ip;
  if (ip == address()) {
    return error(errc::invalid_argument, "--stack dpdk needs --ip, such as --ip 192.0.2.2/24");
  }
  address& listen = settings.listen;
  if (!settings.listen_was_given) listen = ip.with_port(listen.port());
  const address host = listen.with_port(0);
  if (host == ip || host == address() || host == address::ipv4({}, 0)) return {};
  return error(errc::invalid_argument,
               fmt::format("--listen: with --stack dpdk the host must be that of --ip, as in {}",
                           ip.with_port(listen.port())));
}

}  // namespace pinshard::detail
