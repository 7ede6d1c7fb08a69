// Runs the load, prints the report and picks the exit code.
#include "command.hpp"

#include "../common/report.hpp"
#include "native_sources.hpp"
#include "progress_line.hpp"
#include "report.hpp"
#include "run.hpp"
#include "verdict.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/limits.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <thread>

namespace load {
namespace {

using namespace pinshard;

error unwritable(const std::string& path) {
  const error cause = error::from_errno(errno);
  return cause.during(fmt::format("cannot write the report to {:?}", path));
}

result<> publish(const plan& wanted, const outcome& found) {
  if (wanted.json || found.elapsed > 0ns) {
    const std::string report = wanted.json ? as_json(wanted, found) : as_text(wanted, found);
    if (!cli::print(report)) return unwritable("standard output");
  }
  if (!wanted.html_file.empty()) {
    std::ofstream page(wanted.html_file);
    page << as_html(wanted, found) << std::flush;
    if (!page) return unwritable(wanted.html_file);
  }
  return verdict(wanted, found);
}

}  // namespace

int run_command(int argc, const char* const* argv) {
  plan wanted;
  const app_options options{
      .name = "pinshard load",
      .description =
          "Drives connections through an echo, HTTP or WebSocket server, and checks every reply.",
      .server = false,
      .flags = flags_for(wanted)};

  return run_app(argc, argv, options, [&](app& /*running*/) -> task<> {
    if (const auto network = running_native_network(); network && !wanted.target.is_unix()) {
      co_await take_native_sources(wanted, *network).or_fail();
    } else {
      co_await check_connection_capacity(wanted.connections).or_fail();
    }
    // Found out now, a bad path does not cost the user a whole run.
    if (!wanted.html_file.empty() && !std::ofstream(wanted.html_file, std::ios::app)) {
      co_await fail(unwritable(wanted.html_file));
    }
    progress live;
    outcome found;
    std::jthread progress_line(show_progress, std::cref(wanted), std::cref(live));
    // A run that is interrupted still has its report.
    const result<> ran = co_await run(wanted, live, found);
    if (ran.error() != errc::cancelled) co_await ran.or_fail();
    progress_line = {};
    co_await publish(wanted, found).or_fail();
  });
}

}  // namespace load
