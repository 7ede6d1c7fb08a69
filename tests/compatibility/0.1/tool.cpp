// Flags of every kind, a main() without shards, and the log.
#include "check.hpp"

#include <pinshard/net/flags.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/tool.hpp>
#include <pinshard/net/units.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace program {

using namespace pinshard;

int run(const tool_options& options, std::vector<const char*> words, const result<>& outcome = {}) {
  words.insert(words.begin(), "tool");
  return run_tool(static_cast<int>(words.size()), words.data(), options, [&] { return outcome; });
}

enum class colour : std::uint8_t { red, green };

void flags_of_every_kind() {
  bool loud = false;
  bool polite = true;
  std::string name = "nobody";
  duration pause = 1s;
  address peer;
  std::vector<std::string> tags;
  double share = 0;
  int count = 1;
  colour paint = colour::red;
  std::uint64_t size = 0;
  duration brief = 5ms;

  flag_set flags;
  flags.add("--loud", loud, "a switch");
  flags.add("--polite", polite, "one that is on by default");
  flags.add("--name", name, "a text");
  flags.add("--pause", pause, "a time");
  flags.add("--peer", peer, "an address");
  flags.add("--tag", tags, "many texts");
  flags.heading("Numbers");
  flags.add("--share", share, "a number", 0, 1);
  flags.add("--count", count, "an integer", 1, 9);
  flags.add_choice("--paint", paint, "a word", {{"red", colour::red}, {"green", colour::green}});
  flags.add("--size", "SIZE", size, "with a parser", parse_size);
  flags.add("--brief", "TIME", brief, "and a formatter", time_between(1ms, 1s), format_duration);
  flags.require("--name");
  const auto found =
      std::ranges::find(flags.all(), "--brief", [](const flag& each) { return each.name; });
  EXPECT(found != flags.all().end() && found->default_value == "5ms");

  const tool_options options{
      .name = "tool", .description = "Has flags.", .version = "2.0", .flags = flags};
  EXPECT(run(options, {"--loud", "--polite=false", "--name=root", "--pause=2min",
                       "--peer=127.0.0.1:80", "--tag=a", "--tag=b", "--share=0.5", "--count", "8",
                       "--count", "9", "--paint=green", "--size=1KiB", "--brief=1s"}) == 0);
  EXPECT(loud && !polite && name == "root" && pause == 2min && peer == address::loopback(80));
  EXPECT(tags == std::vector<std::string>{"a", "b"} && share == 0.5 && count == 9);
  EXPECT(paint == colour::green && size == 1024 && brief == 1s);

  EXPECT(run(options, {"--help"}) == 0 && run(options, {"--version"}) == 0);
  EXPECT(run(options, {}) == 2);
  for (const char* wrong : {"--count=10", "--share=2", "--paint=blue", "--size=big", "--colour"}) {
    EXPECT(run(options, {"--name=root", wrong}) == 2);
  }
}

void flags_by_hand() {
  std::string joined;
  std::string input;
  tool_options options;
  options.flags.add("INPUT", input, "given by its position");
  options.flags.add(flag{.name = "--part",
                         .value_name = "TEXT",
                         .help = "is joined to the others",
                         .store = [&](std::string_view text) -> result<> {
                           joined += text;
                           return {};
                         },
                         .repeats = true,
                         .default_value = "",
                         .heading = "Parts",
                         .check = [](std::string_view) -> result<> { return {}; },
                         .required = true});
  EXPECT(run(options, {"--part", "a", "--part", "b", "in.txt"}) == 0);
  EXPECT(joined == "ab" && input == "in.txt");
  EXPECT(run(options, {"in.txt"}) == 2 && run(options, {"--part", "a"}) == 2);
}

void exit_codes() {
  EXPECT(run({}, {}, errc::failed) == 1 && run({}, {}, errc::invalid_argument) == 2);
}

void the_log() {
  set_log_level(log_level::off);
  EXPECT(!log_enabled(log_level::notice));
  set_log_level(log_level::info);
  EXPECT(!log_enabled(log_level::debug));
  EXPECT(log_enabled(log_level::warning) && log_enabled(log_level::error));

  const int terminal = ::dup(STDERR_FILENO);
  const int file = ::creat("log", 0600);
  ::dup2(file, STDERR_FILENO);
  log_debug("a detail");
  log_info("{} joined", address::loopback(80));
  log_warning("{} left", 2);
  log_error("it went wrong: {}", error(errc::failed, "sold out"));
  log_notice("ready");
  const bool flushed = flush_log(1min);
  ::dup2(terminal, STDERR_FILENO);

  std::string log;
  std::getline(std::ifstream("log"), log, '\0');
  EXPECT(flushed && dropped_log_lines() == 0 && !log.contains("a detail"));
  for (const char* line : {"127.0.0.1:80 joined", "2 left", "it went wrong: sold out", "ready"}) {
    EXPECT(log.contains(line));
  }
}

void main() {
  flags_of_every_kind();
  flags_by_hand();
  exit_codes();
  the_log();
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
