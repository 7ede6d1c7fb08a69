// Puts the three sources of settings in their order.
#include "configure.hpp"

#include "command_line.hpp"
#include "config_file.hpp"
#include "config_printer.hpp"
#include "environment.hpp"

#include <algorithm>
#include <ranges>

namespace pinshard::detail {
namespace {

flag_set joined(flag_set first, const flag_set& second) {
  for (const flag& each : second.all()) first.add(each);
  return first;
}

/// The program's own win, so that a setting which the library gains can break no program.
flag_set with_standard(flag_set own, const flag_set& standard) {
  for (const flag& each : standard.all()) {
    if (std::ranges::find(own.all(), each.name, &flag::name) == own.all().end()) own.add(each);
  }
  return own;
}

assignments joined(assignments weaker, const assignments& stronger) {
  weaker.insert(weaker.end(), stronger.begin(), stronger.end());
  return weaker;
}

/// The flags that are about the file, and so cannot be in it.
struct file_choice {
  flag_set flags(bool server) {
    flag_set added;
    added.heading("Configuration");
    const auto add_path = [this](std::string_view path) -> result<> {
      paths.emplace_back(path);
      return {};
    };
    added.add(
        {.name = "--config",
         .value_name = "FILE",
         .help = std::string("a TOML file, with the flags' names as its keys. --a-flag beats "
                             "PINSHARD_A_FLAG in the environment, which beats a-flag in the file. "
                             "Of several files, a later one beats an earlier") +
                 (server ? "" : ". PINSHARD_CONFIG is left to servers"),
         .store = add_path,
         .repeats = true});
    added.add("--print-config", print, "print the settings as such a file, and exit");
    return added;
  }

  std::vector<std::string> paths;
  bool print = false;
};

}  // namespace

result<std::string> configure(std::span<const char* const> arguments, const app_options& options,
                              const program_description& program, app_settings& settings) {
  file_choice file;
  const flag_set about_file = file.flags(options.server);
  const flag_set flags = with_standard(options.flags, standard_flags(settings, options.server));
  const flag_set all = joined(flags, about_file);

  const auto typed = split_command_line(arguments, all, program);
  if (!typed) return typed.error();
  if (!typed->reply.empty()) return typed->reply;

  assignments inherited = read_environment(all);
  // A client is often run beside a server, whose file has keys that the client would refuse.
  std::erase_if(inherited, [&](const assignment& each) {
    return each.flag_name == "--print-config" || (each.flag_name == "--config" && !options.server);
  });
  settings.warnings = find_misspelt_variables(all);

  assignments given = joined(std::move(inherited), typed->given);
  if (result<> stored = store(given, about_file); !stored) return stored.error();
  for (const std::string& path : file.paths | std::views::reverse) {
    auto written = read_config_file(path, flags);
    if (!written) return written.error();
    given = joined(*std::move(written), given);
  }
  if (result<> stored = store(given, flags); !stored) return stored.error();
  if (result<> sound = reconcile(settings); !sound) return sound.error();
  if (file.print) return config_text(program.name, flags, given);
  if (result<> whole = check_required(given, flags); !whole) return whole.error();
  return std::string();
}

}  // namespace pinshard::detail
