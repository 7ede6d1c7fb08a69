// The tuner's flags, and what follows from them.
#include "request.hpp"

#include "../common/refusal.hpp"
#include "space.hpp"
#include "statistics.hpp"

#include <algorithm>

namespace tune {
namespace {

using namespace pinshard;
using cli::refusal;

time_between time_from(duration least) {
  return {least, 168h};
}

result<std::string> parse_file_name(std::string_view text) {
  if (text.empty()) return refusal("the file's name is empty");
  return std::string(text);
}

result<std::string> parse_path(std::string_view text) {
  if (!text.starts_with('/')) return refusal("{:?} does not begin with a slash", text);
  return std::string(text);
}

void add_search_flags(flag_set& flags, request& wanted) {
  flags.add("--budget", "TIME", wanted.budget, "the most time to take", time_from(1ms),
            format_duration);
  flags.add("--p99", "TIME", wanted.aim.p99_limit, "seek throughput within this limit on p99",
            time_from(1us));
  flags.add({.name = "--vary",
             .value_name = "NAME[=A,B]",
             .help = "search only this setting; may be repeated",
             .store = [&wanted](std::string_view text) { return add_setting(wanted.varied, text); },
             .repeats = true});
  flags.add("--pairs", wanted.pairs, "pairs of runs that confirm the winner", min_samples,
            max_samples);
}

void add_run_flags(flag_set& flags, request& wanted) {
  flags.add("--scheme", wanted.scheme, "what the load speaks: tcp or http");
  flags.add("--path", "PATH", wanted.path, "what it asks an HTTP server for", parse_path);
  flags.add("--duration", "TIME", wanted.duration, "of each run (default: the budget / 200)",
            time_from(1ms));
  flags.add("--warm-up", "TIME", wanted.warm_up, "before each run (default: a quarter of it)",
            time_from(0ns));
  flags.add("--start-timeout", "TIME", wanted.start_timeout, "for the server to listen",
            time_from(1ms), format_duration);
  flags.add("--server-cpus", "LIST", wanted.cpus.server, "such as 0-3 (default: half of the cores)",
            parse_cpu_list);
  flags.add("--load-cpus", "LIST", wanted.cpus.load, "such as 4-7 (default: the other cores)",
            parse_cpu_list);
}

/// A command's own --cpus says where it is to run.
result<> adopt_cpus(const std::optional<std::string>& text, cpu_list& cpus,
                    std::string_view own_flag) {
  if (!text || *text == "auto") return {};
  if (!cpus.empty()) return refusal("--cpus and {} say the same thing: give only one", own_flag);
  const auto listed = parse_cpu_list(*text);
  if (!listed) return listed.error().during("--cpus");
  cpus = *listed;
  return {};
}

result<> settle_cpus(request& wanted) {
  if (auto taken =
          adopt_cpus(setting_of(wanted.server, "cpus"), wanted.cpus.server, "--server-cpus");
      !taken) {
    return taken;
  }
  if (auto taken =
          adopt_cpus(value_in(wanted.load_flags, "--cpus"), wanted.cpus.load, "--load-cpus");
      !taken) {
    return taken;
  }
  const auto cores = allowed_cores();
  if (!cores) return cores.error();
  const auto split = split_cpus(*cores, wanted.cpus);
  if (split) wanted.cpus = *split;
  return split.error();
}

}  // namespace

duration request::run_time() const {
  const auto share = std::chrono::floor<std::chrono::milliseconds>(budget / 200);
  return duration.value_or(std::max<pinshard::duration>(share, 50ms));
}

duration request::warm_up_time() const {
  return warm_up.value_or(std::chrono::floor<std::chrono::milliseconds>(run_time() / 4));
}

flag_set flags_for(request& wanted) {
  flag_set flags;
  add_search_flags(flags, wanted);
  add_run_flags(flags, wanted);
  flags.add("--out", "FILE", wanted.toml_file,
            fmt::format("for the settings (default: {})", wanted.toml_file), parse_file_name);
  flags.add("--html", "FILE", wanted.html_file,
            fmt::format("for the report (default: {})", wanted.html_file), parse_file_name);
  flags.add("--json", wanted.json, "print the outcome as one JSON object");
  return flags;
}

std::vector<const char*> sort_arguments(std::span<const char* const> arguments, const flag_set& own,
                                        request& wanted) {
  const auto divider = std::ranges::find(arguments, std::string_view("--"));
  if (divider != arguments.end()) wanted.server.assign(divider + 1, arguments.end());
  std::vector<const char*> left{arguments.front()};
  bool value_is_next = false;
  for (const char* argument : std::span(arguments.begin() + 1, divider)) {
    const std::string_view word = argument;
    const auto known = std::ranges::find(own.all(), word.substr(0, word.find('=')), &flag::name);
    const bool is_own = known != own.all().end();
    if (value_is_next || is_own || word == "--help" || word == "-h" || word == "--version") {
      left.push_back(argument);
    } else {
      wanted.load_flags.emplace_back(word);
    }
    value_is_next = !value_is_next && is_own && !known->value_name.empty() && !word.contains('=');
  }
  return left;
}

result<> reconcile(request& wanted) {
  if (wanted.server.empty()) {
    return refusal("the server's command is missing: write pinshard tune [OPTIONS] -- SERVER");
  }
  if (!wanted.load_flags.empty() && !wanted.load_flags.front().starts_with('-')) {
    return refusal("unexpected argument {:?}: the load's target is given by --scheme and --path",
                   wanted.load_flags.front());
  }
  if (!wanted.path.empty() && wanted.scheme == "tcp") return refusal("--path needs --scheme http");
  const duration each = wanted.warm_up_time() + wanted.run_time();
  if (wanted.budget / each < static_cast<std::int64_t>(wanted.min_runs())) {
    return refusal("--budget: {} is too short for the {} runs of {} that it takes at the least",
                   format_duration(wanted.budget), wanted.min_runs(), format_duration(each));
  }
  return settle_cpus(wanted);
}

}  // namespace tune
