// A server that obeys one command a line, so that tests can reach every part of run_app.
#include <pinshard/net/app.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using namespace pinshard;

struct settings {
  bool loud = false;
  std::string greeting = "hello";
  duration pause = 250ms;
  int count = 3;
  std::uint64_t quota = 1024;
  std::string start_hook = "succeed";
  std::string stop_hook = "succeed";
  unsigned hoarded_files = 0;
};

flag_set flags_for(settings& given) {
  flag_set flags;
  flags.add("--loud", given.loud, "a switch");
  flags.add("--greeting", given.greeting, "a text");
  flags.add("--pause", given.pause, "a time");
  flags.add("--count", given.count, "a number", 1, 10);
  flags.add("--quota", "SIZE", given.quota, "a value with a parser", parse_size);
  flags.add("--start-hook", given.start_hook, "succeed, fail, throw or hang");
  flags.add("--stop-hook", given.stop_hook, "succeed, fail, throw or hang");
  flags.add("--hoard-files", given.hoarded_files, "keep this many files open");
  return flags;
}

task<> behave(std::string how) {
  // Suspending first shows whether the caller really waits for this task.
  co_await sleep(1ms).or_fail();
  if (how == "fail") co_await fail(error(errc::failed, "told to fail"));
  if (how == "throw") throw std::runtime_error("told to throw");
  if (how == "hang") co_await sleep(forever).or_fail();
}

task<> hook(std::string name, std::string how) {
  log_info("step: {} began", name);
  co_await behave(std::move(how)).or_fail();
  log_info("step: {} ended", name);
}

task<> tick(std::atomic<unsigned>* ticks) {
  while (co_await sleep(1ms)) ++*ticks;
  log_info("step: the ticker ended");
}

/// Goes on spawning on shard 0 after it has been cancelled, when that shard's tasks are long gone.
task<> spawn_too_late(app* running) {
  (void)co_await sleep(forever);
  co_await shielded(sleep(50ms)).or_fail();
  co_await shielded(call_on(0, [running] { running->spawn(behave, "fail"); })).or_fail();
}

/// Waits for the drain to begin, and then for the ticker to show that it is still running.
task<> outlast_the_drain(tcp::connection& peer, const std::atomic<unsigned>& ticks) {
  co_await peer.write("waiting\n").or_fail();
  const error ending = (co_await peer.read()).error();
  if (ending != errc::shutting_down) co_return;
  for (const unsigned seen = ticks; ticks < seen + 10;) co_await sleep(1ms).or_fail();
  log_info("step: the last handler ended");
  co_await peer.write("the ticker ran during the drain\n").or_fail();
}

/// Logs about a kilobyte `lines` times, and says how many lines the log has ever dropped.
std::uint64_t flood_the_log(int lines) {
  for (int line = 0; line < lines; ++line) log_info("flood {} {:x<1000}", line, "");
  return dropped_log_lines();
}

class interpreter {
 public:
  interpreter(app& running, const settings& given, std::atomic<unsigned>& ticks)
      : app_(&running), given_(&given), ticks_(&ticks) {}

  task<> operator()(tcp::connection& peer) const {
    tcp::reader lines(peer);
    for (;;) {
      buffer line = co_await lines.read_until("\n").or_fail();
      if (line.empty()) co_return;
      line.remove_suffix(1);
      if (line.text() == "outlast") co_return co_await outlast_the_drain(peer, *ticks_).or_fail();
      const std::string reply = obey(line.text()) + "\n";
      co_await peer.write(reply).or_fail();
    }
  }

 private:
  [[nodiscard]] std::string obey(std::string_view line) const {
    const std::string_view command = line.substr(0, line.find(' '));
    const std::string argument(line.substr(std::min(command.size() + 1, line.size())));
    if (command == "flags") {
      return fmt::format("loud={} greeting={} pause={} count={} quota={}", given_->loud,
                         given_->greeting, format_duration(given_->pause), given_->count,
                         given_->quota);
    }
    if (command == "shard") return std::to_string(this_shard());
    if (command == "flood") return std::to_string(flood_the_log(std::stoi(argument)));
    if (command == "throw") throw std::runtime_error(argument);
    if (command == "log") log_info("said <{}\n>", argument);
    if (command == "tick") app_->spawn(tick, ticks_);
    if (command == "late") app_->spawn(spawn_too_late, app_);
    if (command == "spawn") app_->spawn(behave, argument);
    return std::string(line);
  }

  app* app_;
  const settings* given_;
  std::atomic<unsigned>* ticks_;
};

}  // namespace

int main(int argc, char** argv) {
  settings given;
  std::atomic<unsigned> ticks = 0;
  const app_options options{
      .description = "Obeys one command a line, and echoes the rest.",
      .version = "1.2.3",
      .port = 4242,
      .flags = flags_for(given),
      .on_start = [&](app& /*running*/) { return hook("the start hook", given.start_hook); },
      .on_stop = [&](app& /*running*/) { return hook("the stop hook", given.stop_hook); }};

  return run_app(argc, argv, options, [&](app& running) -> task<> {
    log_info("step: the main task began");
    std::vector<std::ifstream> hoard;
    while (hoard.size() < given.hoarded_files) hoard.emplace_back("/dev/null");
    co_await tcp::serve(running.listen_address(), interpreter(running, given, ticks)).or_fail();
  });
}
