// Completes the workload from a server or from this machine, and prints its plan.
#include "command.hpp"

#include "../common/machine.hpp"
#include "../common/report.hpp"
#include "options.hpp"
#include "report.hpp"

#include <pinshard/net/tool.hpp>

#include <fmt/format.h>

#include <cerrno>

namespace plan {
namespace {

using namespace pinshard;

result<report> plan_for_server(const options& wanted, const address& admin) {
  if (wanted.cpu || wanted.io) {
    return error(errc::invalid_argument, "--admin measures the times: leave out --cpu and --io");
  }
  const auto measured = measure(admin, wanted.watch_time.value_or(default_watch_time));
  if (!measured) return measured.error();
  // The server may be on another machine, so this one's memory says nothing.
  workload given = wanted.given;
  given.cores = wanted.cores.value_or(measured->cores);
  given.cpu = measured->cpu;
  given.io = measured->io;
  if (!given.open_files) given.open_files = measured->open_files;
  return report{.given = given, .measured = *measured, .expected = forecast_for(given)};
}

result<report> plan_for_here(const options& wanted) {
  if (!wanted.cpu || !wanted.io) {
    return error(errc::invalid_argument,
                 fmt::format("{} is missing: give both times, as in --cpu 1ms --io 80ms, or a "
                             "server's --admin address",
                             wanted.cpu ? "--io" : "--cpu"));
  }
  if (wanted.watch_time) {
    return error(errc::invalid_argument, "--duration is only for --admin: leave it out");
  }
  const result<unsigned> cores = wanted.cores ? result<unsigned>(*wanted.cores) : cli::cores_here();
  if (!cores) return cores.error();
  workload given = wanted.given;
  given.cores = *cores;
  given.cpu = *wanted.cpu;
  given.io = *wanted.io;
  if (!given.open_files) given.open_files = cli::open_files_here();
  if (!given.memory_bytes) given.memory_bytes = cli::available_bytes_here();
  return report{.given = given, .measured = std::nullopt, .expected = forecast_for(given)};
}

result<> print_plan(const options& wanted) {
  const auto made = wanted.admin ? plan_for_server(wanted, *wanted.admin) : plan_for_here(wanted);
  if (!made) return made.error();
  const std::string text = wanted.json ? as_json(*made) : as_text(*made);
  if (!cli::print(text)) return error::from_errno(errno, "cannot write to standard output");
  return {};
}

}  // namespace

int run_command(int argc, const char* const* argv) {
  options wanted;
  const tool_options tool{
      .name = "pinshard plan",
      .description = "Says how many requests a workload needs in flight, and what limits it.",
      .flags = flags_for(wanted)};
  return run_tool(argc, argv, tool, [&] { return print_plan(wanted); });
}

}  // namespace plan
