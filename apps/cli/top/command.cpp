// Reads the flags, and samples the server until it is time to stop.
#include "command.hpp"

#include "../common/report.hpp"
#include "screen.hpp"

#include <pinshard/net/tool.hpp>

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <thread>

namespace top {
namespace {

using namespace pinshard;
using admin_client::deadline;
using admin_client::fetch_stats;
using std::chrono::steady_clock;

constexpr time_between parse_time(10ms, 1h);
constexpr duration overdue_after = 1s;

struct settings {
  address server;
  duration interval = 1s;
  duration timeout = 10s;
  std::optional<std::int64_t> count;
};

/// An argument that is given by its position cannot be optional, so only one form is declared.
const char* name_of_address(std::span<const char* const> words) {
  const auto is_flag = [](std::string_view word) {
    return word == "--admin" || word.starts_with("--admin=");
  };
  return std::ranges::any_of(words, is_flag) ? "--admin" : "ADDRESS";
}

void add_flags(flag_set& flags, settings& chosen, const char* address_name) {
  flags.add(address_name, "ADDRESS", chosen.server,
            "what the server has as --admin: PORT or HOST:PORT. Also written --admin ADDRESS",
            admin_client::parse_address);
  flags.add("--interval", "TIME", chosen.interval, "between samples", parse_time, format_duration);
  flags.add("--timeout", "TIME", chosen.timeout, "how long to wait for an answer", parse_time,
            format_duration);
  flags.add("--count", "N", chosen.count, "print this many plain frames, and exit",
            [](std::string_view text) { return parse_integer(text, 1, 1'000'000'000); });
}

result<> print_frames(view& seen, const settings& chosen) {
  window room{.columns = output_width()};
  for (std::int64_t printed = 0; printed != chosen.count; ++printed) {
    std::this_thread::sleep_for(chosen.interval);
    seen.take(fetch_stats(seen.server, chosen.timeout));
    std::string frame;
    for (const line& each : compose(seen, room)) {
      if (!each.text.empty()) frame += each.text + "\n";
    }
    if (!cli::print(frame + "\n")) return error::from_errno(errno, "writing a frame");
  }
  return seen.failure;
}

result<> show_live(view& seen, const settings& chosen) {
  screen terminal(seen);
  deadline overdue_at;
  const auto wait_for_server = [&](pollfd wanted, deadline limit) {
    if (!seen.overdue && overdue_at < limit) {
      if (result<> soon = terminal.wait(wanted, overdue_at); soon.error() != errc::timed_out) {
        return soon;
      }
      seen.overdue = true;
      terminal.draw();
    }
    return terminal.wait(wanted, limit);
  };
  for (;;) {
    terminal.draw();
    const pollfd nothing{.fd = -1, .events = 0, .revents = 0};
    result<> paused = terminal.wait(nothing, steady_clock::now() + chosen.interval);
    if (paused.error() == errc::cancelled) return {};
    if (paused.error() != errc::timed_out) return paused;
    overdue_at = steady_clock::now() + overdue_after;
    seen.take(fetch_stats(seen.server, chosen.timeout, wait_for_server));
    if (seen.failure == errc::cancelled) return {};
  }
}

result<> watch(const settings& chosen) {
  // Being told to stop is how watching ends. A screen, which has something to undo, blocks these.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { _exit(0); });
  auto first = fetch_stats(chosen.server, chosen.timeout);
  if (!first) return first.error();
  view seen{.server = chosen.server, .latest = *std::move(first)};
  const bool live = !chosen.count && screen::available();
  return live ? show_live(seen, chosen) : print_frames(seen, chosen);
}

}  // namespace

int run_command(int argc, const char* const* argv) {
  settings chosen;
  tool_options options{.name = "pinshard top",
                       .description =
                           "Shows what each shard of a running server is doing. q quits.\n"
                           "Unless standard output is a terminal, it prints plain frames."};
  add_flags(options.flags, chosen, name_of_address({argv, static_cast<std::size_t>(argc)}));
  return run_tool(argc, argv, options, [&] { return watch(chosen); });
}

}  // namespace top
