// The load tool's flags, and what follows from them.
#include "plan.hpp"

#include "../common/refusal.hpp"
#include "http/flags.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <ranges>

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

constexpr std::size_t usual_echo_size = 64;
constexpr std::size_t max_connections = 100'000'000;
constexpr duration longest_run = 24h * 7;

result<std::size_t> parse_request_size(std::string_view text) {
  auto size = parse_size(text);
  if (!size || (*size >= 1 && *size <= largest_input)) return size;
  return error(errc::invalid_argument, "a request must be from 1 byte to 64MiB");
}

constexpr time_between parse_span(1ms, longest_run);
constexpr time_between parse_warm_up(0ns, longest_run);

result<std::vector<address>> parse_sources(std::string_view text) {
  std::vector<address> sources;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view host(part.begin(), part.end());
    const bool needs_brackets = host.contains(':') && !host.starts_with('[');
    const auto source =
        address::parse(needs_brackets ? fmt::format("[{}]:0", host) : fmt::format("{}:0", host));
    if (!source || host.empty()) {
      return error(errc::invalid_argument, fmt::format("{:?} is not an IP address", host));
    }
    sources.push_back(*source);
  }
  return sources;
}

void add_target_flags(flag_set& flags, plan& wanted) {
  // First, because the target's host is then not looked up.
  flags.add("--unix-socket", "PATH", wanted.unix_socket,
            "connect to this Unix socket, and not to the target's host", address::unix_socket);
  flags.add("TARGET", "TARGET", wanted.target,
            "an echo server, as tcp://HOST:PORT, tls://HOST:PORT or unix:PATH, or "
            "SCHEME://HOST[:PORT][/PATH][?QUERY] with http, https, ws or wss",
            [&wanted](std::string_view text) { return url::parse(text, wanted.unix_socket); });
}

void add_tls_flags(flag_set& flags, plan& wanted) {
  const auto without_tls = [] {
    return refusal("this flag is only for a tls://, https:// or wss:// target");
  };
  flags.add("--ca-file", "FILE", wanted.ca_file,
            "TLS: the authorities to trust, as PEM (default: the system's)",
            [&wanted, without_tls](std::string_view path) -> result<std::string> {
              if (!wanted.target.secure) return without_tls();
              if (path.empty()) return refusal("the file's name is empty");
              return std::string(path);
            });
  const auto stop_verifying = [&wanted, without_tls](std::string_view /*on*/) -> result<> {
    if (!wanted.target.secure) return without_tls();
    if (!wanted.ca_file.empty()) return refusal("--ca-file would go unused: give only one of them");
    wanted.insecure = true;
    return {};
  };
  flags.add({.name = "--insecure",
             .value_name = "",
             .help = "TLS: take any certificate, for any name",
             .store = stop_verifying});
}

}  // namespace

std::optional<std::size_t> plan::payload_size() const {
  if (!target.is_http()) return size.value_or(usual_echo_size);
  if (!http.mix.empty()) return std::nullopt;
  return http.body ? http.body->size() : size.value_or(0);
}

std::vector<http_request> plan::http_requests() const {
  std::vector<http_request> requests = http.mix;
  if (requests.empty()) {
    auto body = size ? std::string(*size, 'x') : http.body;
    requests.push_back({.method = http.method.value_or(body ? "POST" : "GET"),
                        .path = target.path,
                        .body = std::move(body)});
  }
  const std::vector<header> usual{{.name = "Host", .value = target.authority},
                                  {.name = "User-Agent", .value = "pinshard-load"}};
  const std::vector<header> common = with_defaults(http.headers, usual);
  for (http_request& each : requests) each.headers = with_defaults(each.headers, common);
  return requests;
}

flag_set flags_for(plan& wanted) {
  flag_set flags;
  add_target_flags(flags, wanted);
  flags.add("--connections", wanted.connections, "how many to keep open", 1, max_connections);
  flags.add("--duration", "TIME", wanted.duration, "how long to send requests", parse_span,
            format_duration);
  flags.add("--warm-up", "TIME", wanted.warm_up,
            "first send for this long, and leave those replies out of the figures", parse_warm_up,
            format_duration);
  flags.add(
      "--size", "SIZE", wanted.size,
      fmt::format(
          "the bytes in an echo or a message (default: {}), or in an HTTP body (default: none)",
          usual_echo_size),
      parse_request_size);
  flags.add("--rate", "N", wanted.rate,
            "send this many requests a second in all, whether "
            "or not they are answered (default: each connection "
            "sends when it has its last reply)",
            [](std::string_view text) { return parse_number(text, 0.001, 1e9); });
  flags.add("--timeout", "TIME", wanted.timeout,
            "how long to wait for a connection, and for the last replies", parse_span,
            format_duration);
  flags.add("--source", "LIST", wanted.sources,
            "IP addresses to connect from, each good for about "
            "28,000 connections (default: the kernel's choice, "
            "or for loopback and DPDK as many as it takes)",
            [&wanted](std::string_view text) -> result<std::vector<address>> {
              if (wanted.target.is_unix()) return refusal("a Unix socket has no source address");
              return parse_sources(text);
            });
  flags.add("--json", wanted.json, "print the report as one JSON object");
  flags.add("--html", "FILE", wanted.html_file, "also write the report, with plots, to this file",
            [](std::string_view path) { return result<std::string>(std::string(path)); });
  add_tls_flags(flags, wanted);
  add_http_flags(flags, wanted);
  return flags;
}

}  // namespace load
