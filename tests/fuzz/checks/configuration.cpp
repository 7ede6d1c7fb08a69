// Checks the command line and the configuration file, with the flags that every server has.
#include "../check.hpp"
#include "../input.hpp"
#include "../memory_file.hpp"
#include "app/command_line.hpp"
#include "app/config_file.hpp"
#include "app/config_printer.hpp"
#include "app/settings.hpp"

#include <ranges>

namespace pinshard::fuzz {
namespace {

using namespace detail;

/// The standard flags, and the kinds that only a program adds.
struct program {
  program() {
    flags.add("--verbose", verbose, "a switch");
    flags.add("--greeting", greeting, "any text");
    flags.add({.name = "--tag",
               .value_name = "TEXT",
               .help = "may be repeated",
               .store = [this](std::string_view tag) -> result<> {
                 tags.emplace_back(tag);
                 return {};
               },
               .repeats = true});
  }
  program(program&&) = delete;

  bool accepts(const assignments& given) { return store(given, flags) && reconcile(settings); }

  [[nodiscard]] auto some_values() const {
    return std::tie(verbose, greeting, tags, settings.listen, settings.admin, settings.stall_time,
                    settings.runtime.shards, settings.runtime.cpus, settings.runtime.steal,
                    settings.servers.http.body_limit, settings.dpdk_if_wanted.arguments);
  }

  app_settings settings;
  bool verbose = false;
  std::string greeting;
  std::vector<std::string> tags;
  flag_set flags = standard_flags(settings, true);
};

bool is_ascii(const assignment& given) {
  return std::ranges::all_of(given.values | std::views::join,
                             [](unsigned char byte) { return byte < 0x80; });
}

void verify_printed_config_means_the_same(program& first, const assignments& given) {
  if (!first.accepts(given)) return;
  const result<std::string> printed = config_text("server", first.flags, given);
  if (!printed) {
    verify(!std::ranges::all_of(given, is_ascii), "only its encoding keeps a value from a file");
    return;
  }
  program second;
  const result<assignments> read = read_config_file(memory_file(*printed).path(), second.flags);
  // The printer does not know how many dots a file may have.
  if (read.error().message().contains(" dots, ")) return;
  verify(read && second.accepts(*read), "what --print-config writes is accepted");
  verify(first.some_values() == second.some_values(), "it gives the same settings");
  verify(config_text("server", second.flags, *read).value_or("") == *printed,
         "it is printed the same again");
}

/// The text of a file.
void check_config_file(std::string_view input) {
  program server;
  const memory_file file(input);
  const result<assignments> given = read_config_file(file.path(), server.flags);
  if (!given) {
    verify(given.error().message().contains(file.path()), "a mistake names its file");
    return;
  }
  verify_printed_config_means_the_same(server, *given);
}

/// One argument on each line.
void check_command_line(std::string_view input) {
  std::vector<std::string> words;
  while (!input.empty()) words.emplace_back(take_line(input));
  std::vector<const char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), &std::string::c_str);

  program server;
  const auto typed = split_command_line(arguments, server.flags, {"server", "Serves.", "1.0"});
  if (!typed) {
    verify(typed.error().message().ends_with("see server --help"), "bad usage points to the help");
    return;
  }
  verify_printed_config_means_the_same(server, typed->given);
}

const registration config_file("config-file", check_config_file);
const registration command_line("command-line", check_command_line);

}  // namespace
}  // namespace pinshard::fuzz
