// Runs the tuning, writes its files and picks the exit code.
#include "command.hpp"

#include "../common/machine.hpp"
#include "../common/report.hpp"
#include "output_files.hpp"
#include "reports.hpp"
#include "summary.hpp"
#include "tuning.hpp"

#include <pinshard/net/tool.hpp>

#include <fmt/format.h>

#include <cerrno>

namespace tune {
namespace {

using namespace pinshard;

constexpr const char* description =
    R"(Searches a server's settings under load, and writes down the best.

  pinshard tune [OPTIONS] [LOAD FLAGS] -- SERVER [ARGUMENTS]
  pinshard tune --p99 2ms --connections 500 -- pinshard-echo --work 20us

Any flag that is not listed below goes to pinshard load.
)";

void warn_about(const request& wanted, progress_bar& progress) {
  if (wanted.cpus.overlaps()) {
    progress.say("warning: the server and the load share CPUs, so each slows the other");
  } else if (const auto quota = cli::cores_here();
             quota && *quota < wanted.cpus.server.size() + wanted.cpus.load.size()) {
    progress.say(
        fmt::format("warning: the server and the load share a quota of {} CPUs: give them "
                    "no more in all, with --server-cpus and --load-cpus",
                    *quota));
  }
  if (value_in(wanted.load_flags, "--rate") && !wanted.aim.p99_limit) {
    progress.say("warning: at a fixed --rate, all settings that keep up are equal: give --p99");
  }
}

result<findings> investigate(const request& wanted, int& signal_received) {
  progress_bar progress(wanted.budget);
  waiter waits(wanted.budget, [&](duration elapsed) { progress.draw(elapsed); });
  warn_about(wanted, progress);
  auto found = run_tuning(wanted, waits, progress);
  signal_received = waits.signal_received();
  return found;
}

/// Tries every output whatever becomes of the others, since the findings took long to get.
result<> publish(const request& wanted, const findings& found) {
  const result<> toml = write_file(wanted.toml_file, as_toml(wanted, found));
  const result<> html = write_file(wanted.html_file, as_html(wanted, found));
  std::string report = wanted.json ? as_json(wanted, found) : as_text(wanted, found);
  if (!wanted.json && toml && html) {
    report += cli::row("written", fmt::format("{} and {}", printable(wanted.toml_file),
                                              printable(wanted.html_file)));
  }
  if (!cli::print(report)) return error::from_errno(errno, "cannot write to standard output");
  if (!toml || !html) return toml ? html : toml;
  if (wanted.aim.admits(found.expected())) return {};
  return error(errc::failed,
               fmt::format("no settings were shown to meet --p99, and those in the file give {}: "
                           "raise the limit, or lighten the load",
                           describe(found.expected())));
}

}  // namespace

int run_command(int argc, const char* const* argv) {
  request wanted;
  const tool_options options{
      .name = "pinshard tune", .description = description, .flags = flags_for(wanted)};
  const std::vector<const char*> own =
      sort_arguments({argv, static_cast<std::size_t>(argc)}, options.flags, wanted);

  int signal_received = 0;
  const int code = run_tool(static_cast<int>(own.size()), own.data(), options, [&]() -> result<> {
    if (result<> sound = reconcile(wanted); !sound) return sound;
    if (result<> writable = check_outputs(wanted); !writable) return writable;
    const auto found = investigate(wanted, signal_received);
    return found ? publish(wanted, *found) : found.error();
  });
  return signal_received == 0 ? code : 128 + signal_received;
}

}  // namespace tune
