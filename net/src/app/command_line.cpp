// The only user of CLI11, which splits the command line.
#include "command_line.hpp"

#include "../text.hpp"
#include "spelling.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace pinshard::detail {
namespace {

void declare(CLI::App& parser, const flag& declared) {
  if (is_switch(declared)) {
    parser.add_flag(declared.name);
    return;
  }
  CLI::Option* option = parser.add_option(declared.name, CLI::callback_t(), std::string());
  if (is_positional(declared)) {
    option->required();
  } else {
    option->take_last();
  }
}

std::string objection_to(const std::string& word, const flag_set& flags) {
  if (!word.starts_with('-')) return "unexpected argument " + in_quotes(word);
  std::vector<std::string> names{"--help", "--version"};
  for (const flag& declared : flags.all()) {
    if (!is_positional(declared)) names.push_back(declared.name);
  }
  const suggestion meant = nearest(word.substr(0, word.find('=')), names);
  const std::string hint = meant.likely ? " (did you mean " + meant.name + "?)" : "";
  return "unknown flag " + in_quotes(word) + hint;
}

}  // namespace

result<command_line> split_command_line(std::span<const char* const> arguments,
                                        const flag_set& flags, const program_description& program) {
  const auto misuse = [&](const std::string& what) {
    return error(errc::invalid_argument, what + ": see " + program.name + " --help");
  };
  CLI::App parser;
  parser.allow_extras();
  parser.set_version_flag("--version", program.name + " " + program.version);
  for (const flag& declared : flags.all()) declare(parser, declared);

  try {
    parser.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return command_line{.reply = help_for(program, flags)};
  } catch (const CLI::CallForVersion& version) {
    return command_line{.reply = std::string(version.what()) + "\n"};
  } catch (const CLI::ArgumentMismatch& mistake) {
    // CLI11 says "--name: 1 required  missing".
    const std::string words = mistake.what();
    return misuse(words.substr(0, words.find(':')) + " needs a value");
  } catch (const CLI::ParseError& mistake) {
    return misuse(mistake.what());
  }
  if (const auto extras = parser.remaining(); !extras.empty()) {
    return misuse(objection_to(extras.front(), flags));
  }

  command_line read;
  for (const flag& declared : flags.all()) {
    std::vector<std::string> values = parser.get_option(declared.name)->results();
    if (values.empty()) continue;
    if (!declared.repeats) values.erase(values.begin(), values.end() - 1);
    read.given.push_back(
        {.flag_name = declared.name, .values = std::move(values), .origin = declared.name});
  }
  return read;
}

result<std::string> read_command_line(std::span<const char* const> arguments, const flag_set& flags,
                                      const program_description& program) {
  const auto read = split_command_line(arguments, flags, program);
  if (!read) return read.error();
  if (result<> stored = store(read->given, flags); !stored) return stored.error();
  if (!read->reply.empty()) return read->reply;
  if (result<> whole = check_required(read->given, flags); !whole) return whole.error();
  return std::string();
}

}  // namespace pinshard::detail
