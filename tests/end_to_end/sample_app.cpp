// A server that obeys one command a line, so that tests can reach every part of run_app.
#include <pinshard/net/app.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <optional>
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
  std::optional<address> second;
  std::string gate;
  bool listen_late = false;
  std::int64_t raised = 0;
  std::vector<std::string> tags;
  std::uint16_t small = 0;
  std::optional<std::uint16_t> maybe_small;
  bool polite = true;
  std::string replaced = "none";
  address upstream = address::loopback(1);
};

result<std::int64_t> raise_at_once(std::string_view text) {
  result<std::int64_t> number = parse_integer(text, 1, NSIG - 1);
  if (number) std::raise(static_cast<int>(*number));
  return number;
}

flag_set flags_for(settings& given) {
  flag_set flags;
  flags.add("--loud", given.loud, "a switch");
  flags.add("--greeting", given.greeting, "a text");
  flags.add("--pause", given.pause, "a time");
  flags.add("--count", given.count, "a number", 1, 10);
  flags.add("--quota", "SIZE", given.quota, "a value with a parser", parse_size);
  flags.add("--small", "SIZE", given.small, "one whose parser gives more than fits", parse_size);
  flags.add("--maybe-small", "SIZE", given.maybe_small, "the same, in an optional", parse_size);
  flags.add("--polite", given.polite, "on unless it is turned off");
  flags.add("--websocket-message-limit", given.replaced, "in place of a standard one");
  flags.add("--upstream", given.upstream, "an address");
  flags.add("--start-hook", given.start_hook, "succeed, fail, throw or hang");
  flags.add("--stop-hook", given.stop_hook, "succeed, fail, throw or hang");
  flags.add("--hoard-files", given.hoarded_files, "keep this many files open");
  flags.add("--second", "ADDRESS", given.second, "listen here first, and accept by hand",
            address::parse);
  flags.add("--gate", given.gate, "accept on --listen only once this file exists");
  flags.add("--listen-late", given.listen_late, "do not even listen before that");
  flags.add("--raise", "N", given.raised, "a signal to get while the flags are read",
            raise_at_once);
  flags.add("--tag", given.tags, "a flag that repeats");
  return flags;
}

task<> behave(std::string how) {
  // Suspending first shows whether the caller really waits for this task.
  co_await sleep_for(1ms).or_fail();
  if (how == "fail") co_await fail(error(errc::failed, "told to fail"));
  if (how == "throw") throw std::runtime_error("told to throw");
  if (how == "hang") co_await sleep_for(forever).or_fail();
}

task<> hook(std::string name, std::string how) {
  log_info("step: {} began", name);
  co_await behave(std::move(how)).or_fail();
  log_info("step: {} ended", name);
}

task<> tick(std::atomic<unsigned>* ticks) {
  while (co_await sleep_for(1ms)) ++*ticks;
  log_info("step: the ticker ended");
}

/// Goes on spawning on shard 0 after it has been cancelled, when that shard's tasks are long gone.
task<> spawn_too_late(app* running) {
  (void)co_await sleep_for(forever);
  co_await shielded(sleep_for(50ms)).or_fail();
  co_await shielded(call_on(0, [running] { running->spawn(behave, "fail"); })).or_fail();
}

/// Waits for the drain to begin, and then for the ticker to show that it is still running.
task<> outlast_the_drain(tcp::connection& peer, const std::atomic<unsigned>& ticks) {
  co_await peer.write("waiting\n").or_fail();
  const error ending = (co_await peer.read()).error();
  if (ending != errc::shutting_down) co_return;
  for (const unsigned seen = ticks; ticks < seen + 10;) co_await sleep_for(1ms).or_fail();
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
  interpreter(app& running, const settings& given, std::atomic<unsigned>& ticks,
              std::optional<tcp::listener>& second)
      : app_(&running), given_(&given), ticks_(&ticks), second_(&second) {}

  task<> operator()(tcp::connection& peer) const {
    tcp::reader lines(peer);
    for (;;) {
      buffer line = co_await lines.read_until("\n").or_fail();
      if (line.empty()) co_return;
      line.remove_suffix(1);
      if (line.text() == "outlast") co_return co_await outlast_the_drain(peer, *ticks_).or_fail();
      const std::string reply = obey(line.text()) + "\n";
      co_await peer.write(reply).or_fail();
      if (line.text() == "hold") co_await sleep_for(forever).or_fail();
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
    if (command == "tags") return fmt::format("{}", fmt::join(given_->tags, "|"));
    if (command == "polite") return given_->polite ? "yes" : "no";
    if (command == "shard") return std::to_string(this_shard());
    if (command == "pid") return std::to_string(getpid());
    if (command == "flood") return std::to_string(flood_the_log(std::stoi(argument)));
    if (command == "throw") throw std::runtime_error(argument);
    if (command == "log") log_info("said <{}\n>", argument);
    if (command == "tick") app_->spawn(tick, ticks_);
    if (command == "late") app_->spawn(spawn_too_late, app_);
    if (command == "spawn") app_->spawn(behave, argument);
    if (command == "stop") app_->stop();
    if (command == "misuse") {
      log_error("last words");
      result<>(errc::failed).value();
    }
    if (command == "more")
      return fmt::format("{} {} {}", given_->small, given_->replaced, given_->upstream);
    if (command == "freeze") std::raise(SIGSTOP);
    // Only for a client of that listener, whose handler is on its shard.
    if (argument == "and close" && *second_) (*second_)->close();
    return std::string(line);
  }

  app* app_;
  const settings* given_;
  std::atomic<unsigned>* ticks_;
  std::optional<tcp::listener>* second_;
};

task<> serve_to_the_end(interpreter obey, tcp::connection peer) {
  (void)co_await shielded(obey(peer));
}

/// A stop ends the loop, and the listener stays open until the last client has left.
task<> accept_by_hand(tcp::listener* source, interpreter obey) {
  log_info("the second listener is at {}", source->local_address());
  return with_group([source, obey](task_group& handlers) -> task<> {
    while (result<tcp::connection> peer = co_await source->accept()) {
      handlers.spawn(serve_to_the_end, obey, *std::move(peer));
    }
    log_info("step: the accept loop ended");
  });
}

task<> pass_through(std::string gate) {
  while (!gate.empty() && access(gate.c_str(), F_OK) != 0) co_await sleep_for(1ms).or_fail();
}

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
    std::optional<tcp::listener> second;
    const interpreter obey(running, given, ticks, second);
    co_await with_group([&](task_group& servers) -> task<> {
      if (given.second) {
        second = co_await tcp::listen(*given.second).or_fail();
        servers.spawn(accept_by_hand, &*second, obey);
        // So that it has begun to accept before anything else can fail.
        for (int turn = 0; turn != 8; ++turn) co_await yield().or_fail();
      }
      if (given.listen_late) co_await pass_through(given.gate).or_fail();
      tcp::listener source = co_await tcp::listen(running.listen_address()).or_fail();
      co_await pass_through(given.gate).or_fail();
      co_await tcp::serve(std::move(source), obey).or_fail();
    }).or_fail();
  });
}
