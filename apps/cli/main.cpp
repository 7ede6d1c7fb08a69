// pinshard: picks the command to run.
#include "doctor/command.hpp"
#include "load/command.hpp"
#include "plan/command.hpp"
#include "top/command.hpp"
#include "tune/command.hpp"

#include <pinshard/net/app.hpp>

#include <fmt/format.h>

#include <string_view>

namespace {

constexpr std::string_view help = R"(Tools for servers that hold very many connections.
Usage: pinshard COMMAND [OPTIONS]

Commands:
  doctor         check this machine, and say how to improve it
  load TARGET    load an echo, HTTP or WebSocket server, and check every reply
  plan           say how much concurrency a workload needs, and what limits it
  top ADDRESS    watch each shard of a running server, through its admin port
  tune           search a server's settings under load, and write down the best

Each command takes --help.
)";

}  // namespace

int main(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "doctor") return doctor::run_command(argc - 1, argv + 1);
  if (command == "load") return load::run_command(argc - 1, argv + 1);
  if (command == "plan") return plan::run_command(argc - 1, argv + 1);
  if (command == "top") return top::run_command(argc - 1, argv + 1);
  if (command == "tune") return tune::run_command(argc - 1, argv + 1);
  if (command == "--help" || command == "-h" || command == "help") {
    fmt::print("{}", help);
    return 0;
  }
  if (command == "--version") {
    fmt::print("pinshard {}\n", pinshard::version());
    return 0;
  }
  if (command.empty()) {
    fmt::print(stderr, "pinshard: a command is missing: see pinshard --help\n");
  } else {
    fmt::print(stderr, "pinshard: unknown command {:?}: see pinshard --help\n", command);
  }
  return 2;
}
