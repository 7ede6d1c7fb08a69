// Reads the flags, runs every check and prints what they found.
#include "command.hpp"

#include "../common/report.hpp"
#include "checks.hpp"
#include "report.hpp"

#include <pinshard/net/tool.hpp>

#include <fmt/format.h>

#include <cerrno>

namespace doctor {
namespace {

using namespace pinshard;

result<machine> machine_under(std::string_view root) {
  machine found{std::string(root)};
  if (!root.empty() && (found.has("/proc") || found.has("/sys"))) return found;
  return error(errc::invalid_argument,
               fmt::format("{:?} is not a folder that holds proc or sys", root));
}

findings examine(const machine& host, const trials& tried, std::uint64_t connections) {
  findings found = {
      check_server(tried),
      check_kernel(host),
      check_io_uring(host, tried),
      check_ring_features(tried),
      check_seccomp(host, tried),
      check_open_files(host, tried, connections),
      check_system_files(host, connections),
      check_locked_memory(tried),
      check_backlog(host),
      check_port_range(host, connections),
      check_cpu_quota(host),
      check_smt(host),
      check_numa(host),
      check_governor(host),
      check_isolation(host),
  };
  for (finding& each : check_interrupts(host)) found.push_back(std::move(each));
  found.push_back(check_huge_pages(host, tried));
  found.push_back(check_dpdk_devices(host));
  return found;
}

}  // namespace

int run_command(int argc, const char* const* argv) {
  machine host{"/"};
  std::uint64_t connections = 10'000;
  bool json = false;

  tool_options options{
      .name = "pinshard doctor",
      .description =
          "Checks this machine for a server, and prints the commands that would improve it.\n"
          "It changes nothing, and exits 0 unless a server cannot run here."};
  options.flags.add("--connections", connections, "how many to plan for", 1, 1'000'000'000);
  options.flags.add("--root", "DIR", host,
                    "read proc and sys from this folder, such as a host's, mounted in a container",
                    machine_under);
  options.flags.add("--json", json, "print one JSON object");

  return run_tool(argc, argv, options, [&]() -> result<> {
    const trials tried = try_servers();
    const findings found = examine(host, tried, connections);
    const std::string report = json ? as_json(found) : as_text(found, wants_colour());
    if (!cli::print(report)) return error::from_errno(errno, "writing the report");
    if (can_run(found)) return {};
    return error(errc::unsupported, found.front().summary);
  });
}

}  // namespace doctor
