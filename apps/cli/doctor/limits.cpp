// Judges the limits on files, locked memory, the backlog and local ports.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <pinshard/net/limits.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <sys/resource.h>

#include <bit>
#include <cerrno>
#include <climits>

namespace doctor {
namespace {

// A ring of the default size takes about 90 KiB, and during a restart there are two.
constexpr std::uint64_t locked_bytes_for_each_shard = std::uint64_t{192} << 10U;
constexpr std::uint64_t ample_locked_bytes = std::uint64_t{64} << 20U;

constexpr std::uint64_t highest_port = 65'535;
// Ports below this one are left to the servers that listen on them.
constexpr std::uint64_t lowest_suggested_port = 10'000;
constexpr std::uint64_t ports_by_default = 60'999 - 32'768 + 1;

unsigned shards_of(const trials& tried) {
  return std::max(tried.best.shards, 1U);
}

}  // namespace

fix raise_locked_memory(const trials& tried) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  // All of a user's processes draw on one account, so even a generous limit can be used up.
  const std::uint64_t doubled = limit.rlim_cur == RLIM_INFINITY ? 0 : 2 * limit.rlim_cur;
  return raise_limit("memlock", std::max({ample_locked_bytes, doubled,
                                          shards_of(tried) * locked_bytes_for_each_shard}));
}

finding check_open_files(const machine& host, const trials& tried, std::uint64_t connections) {
  constexpr std::string_view check = "open_files";
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A server raises its soft limit to the hard one.
  const std::uint64_t files = limit.rlim_max;
  const std::uint64_t room = pinshard::connection_capacity(files, shards_of(tried));
  const std::string summary =
      fmt::format("the hard limit of {} has room for {}", files, counted(room, "connection"));
  if (room >= connections) return {check, severity::ok, summary};

  finding found{check, severity::warning, fmt::format("{}, not {}", summary, connections)};
  std::uint64_t wanted = std::bit_ceil(connections);
  while (pinshard::connection_capacity(wanted, shards_of(tried)) < connections) wanted *= 2;
  if (host.number("/proc/sys/fs/nr_open").value_or(wanted) < wanted) {
    found.fixes.push_back(set_sysctl("fs.nr_open", std::to_string(wanted)));
  }
  found.fixes.push_back(raise_limit("nofile", wanted));
  return found;
}

finding check_system_files(const machine& host, std::uint64_t connections) {
  constexpr std::string_view check = "system_files";
  const std::string path = "/proc/sys/fs/file-nr";
  // Those in use, a field that is always 0, and fs.file-max.
  const auto fields = split(host.text(path).value_or(""));
  const auto used = fields.size() == 3 ? leading_number(fields[0]) : std::nullopt;
  const auto most = fields.size() == 3 ? leading_number(fields[2]) : std::nullopt;
  if (!used || !most) return unreadable(check, path);
  // As systemd sets it.
  if (std::cmp_greater_equal(*most, LONG_MAX)) return {check, severity::ok, "no limit"};
  const std::string summary = fmt::format("{} are open, of {} for all processes", *used, *most);
  if (*used + connections <= *most) return {check, severity::ok, summary};
  return {check,
          severity::warning,
          fmt::format("{}: too few for {}", summary, counted(connections, "connection")),
          {set_sysctl("fs.file-max", std::to_string(2 * (*used + connections)))}};
}

finding check_locked_memory(const trials& tried) {
  constexpr std::string_view check = "locked_memory";
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return {check, severity::ok, "no limit"};
  const std::string size = pinshard::format_size(limit.rlim_cur);
  const std::string rings = "the rings of " + counted(shards_of(tried), "shard");
  if (tried.on_uring.error_number == ENOMEM) {
    return {check,
            severity::warning,
            fmt::format("the limit of {} has no room for {}", size, rings),
            {raise_locked_memory(tried)}};
  }
  if (limit.rlim_cur < shards_of(tried) * locked_bytes_for_each_shard) {
    return {check,
            severity::note,
            fmt::format("the limit of {} is tight for {}, where the kernel counts them and the "
                        "user is not root",
                        size, rings),
            {raise_locked_memory(tried)}};
  }
  return {check, severity::ok, fmt::format("the limit of {} has room for {}", size, rings)};
}

finding check_backlog(const machine& host) {
  constexpr std::string_view check = "backlog";
  const std::string path = "/proc/sys/net/core/somaxconn";
  const auto most = host.number(path);
  if (!most) return unreadable(check, path);
  const unsigned asked = pinshard::tcp::options::default_backlog;
  finding found{check, severity::ok, fmt::format("net.core.somaxconn is {}", *most)};
  if (*most < asked) {
    found.summary += fmt::format(", which cuts a listener's backlog of {}", asked);
    found.fixes.push_back(set_sysctl("net.core.somaxconn", std::to_string(asked)));
  }
  // With SYN cookies, handshakes beyond the second queue's limit are still answered.
  const auto half_open = host.number("/proc/sys/net/ipv4/tcp_max_syn_backlog").value_or(asked);
  if (half_open < asked && host.number("/proc/sys/net/ipv4/tcp_syncookies") == 0) {
    found.summary +=
        fmt::format("; only {} handshakes may be under way, with no SYN cookies", half_open);
    found.fixes.push_back(set_sysctl("net.ipv4.tcp_max_syn_backlog", std::to_string(asked)));
  }
  if (!found.fixes.empty()) found.level = severity::warning;
  return found;
}

finding check_port_range(const machine& host, std::uint64_t connections) {
  constexpr std::string_view check = "port_range";
  const std::string path = "/proc/sys/net/ipv4/ip_local_port_range";
  const auto ends = split(host.text(path).value_or(""));
  const auto first = ends.size() == 2 ? leading_number(ends[0]) : std::nullopt;
  const auto last = ends.size() == 2 ? leading_number(ends[1]) : std::nullopt;
  if (!first || !last || *first > *last) return unreadable(check, path);

  const std::uint64_t ports = *last - *first + 1;
  const std::string summary = fmt::format("{}-{} allows {} from one address to one peer", *first,
                                          *last, counted(ports, "outgoing connection"));
  const bool wide = ports > highest_port - lowest_suggested_port;
  if (ports >= connections || wide) return {check, severity::ok, summary};
  return {check,
          ports < ports_by_default ? severity::warning : severity::note,
          summary + "; incoming ones need no port",
          {set_sysctl("net.ipv4.ip_local_port_range",
                      fmt::format("{} {}", lowest_suggested_port, highest_port))}};
}

}  // namespace doctor
