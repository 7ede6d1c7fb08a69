// The program behind `./dev simulate`: many seeds of the scenarios, or the replay of one.
#include "scenarios/scale.hpp"
#include "scenarios/scenarios.hpp"

#include "../../net/src/simulation/crash_note.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iostream>
#include <optional>
#include <ranges>

namespace pinshard::scenarios {
namespace {

constexpr std::string_view usage = R"(Usage: ./dev simulate [OPTIONS]

Runs servers and clients on simulated hosts, and checks what must always hold.

  --seeds N         how many seeds to run (default: 5000)
  --from N          the first of them (default: 1)
  --seed N          replay one; the last line is a digest of all its events
  --trace           with --seed: print each event on standard error
  --scenario NAME   for every seed; by default they go round all of:
)";

struct request {
  std::uint64_t seeds = 5000;
  std::uint64_t from = 1;
  std::optional<std::uint64_t> seed{};
  const scenario* only = nullptr;
  bool trace = false;
  bool help = false;

  [[nodiscard]] const scenario& scenario_for(std::uint64_t each) const {
    return only != nullptr ? *only : scenario_of(each);
  }
};

std::string scenario_names() {
  return fmt::to_string(fmt::join(all() | std::views::transform(&scenario::name), " "));
}

error bad_usage(std::string why) {
  return {errc::invalid_argument, std::move(why)};
}

error take_value(request& asked, std::string_view flag, std::string_view value) {
  if (flag == "--scenario") {
    const auto found = std::ranges::find(all(), value, &scenario::name);
    if (found == all().end())
      return bad_usage(fmt::format("--scenario takes one of: {}", scenario_names()));
    asked.only = &*found;
    return {};
  }
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(value.begin(), value.end(), number);
  if (failure != std::errc{} || end != value.end() || (flag == "--seeds" && number == 0)) {
    return bad_usage(fmt::format("{} takes a whole number from {} to 2^64 - 1, not {:?}", flag,
                                 flag == "--seeds" ? 1 : 0, value));
  }
  if (flag == "--seed") asked.seed = number;
  if (flag == "--seeds") asked.seeds = number;
  if (flag == "--from") asked.from = number;
  return {};
}

result<request> parse(std::span<char*> words) {
  request asked;
  bool wants_many = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view whole = *word;
    const std::string_view flag = whole.substr(0, whole.find('='));
    wants_many |= flag == "--seeds" || flag == "--from";
    if (whole == "--help" || whole == "-h") {
      asked.help = true;
    } else if (whole == "--trace") {
      asked.trace = true;
    } else if (flag != "--seed" && flag != "--seeds" && flag != "--from" && flag != "--scenario") {
      return bad_usage(fmt::format("there is no option {:?}: see --help", whole));
    } else if (flag == whole && word + 1 == words.end()) {
      return bad_usage(fmt::format("{} needs a value", flag));
    } else if (error wrong = take_value(asked, flag,
                                        flag == whole ? *++word : whole.substr(flag.size() + 1))) {
      return wrong;
    }
  }
  if (asked.trace && !asked.seed) return bad_usage("--trace needs --seed");
  if (wants_many && asked.seed)
    return bad_usage("--seed runs one, so leave out --seeds and --from");
  return asked;
}

int replay(const request& asked, std::uint64_t seed) {
  const scenario& chosen = asked.scenario_for(seed);
  const sim::report found = run(chosen, seed, asked.trace);
  std::cout << "Scenario: " << chosen.name << '\n' << found << '\n';
  std::cout << fmt::format("{:016x}\n", found.digest);
  return found ? 0 : 1;
}

/// On a terminal one line that is rewritten, and elsewhere a new one now and then.
class progress {
 public:
  explicit progress(std::uint64_t seeds) : seeds_(seeds) {}

  void add(const sim::report& passed) {
    ++done_;
    events_ += passed.events;
    virtual_seconds_ += seconds(passed.virtual_time).count();
    const auto now = std::chrono::steady_clock::now();
    if (done_ != seeds_ && now - shown_ < (on_terminal_ ? 100ms : 10s)) return;
    shown_ = now;
    std::cout
        << fmt::format(
               "{}{} of {} seeds passed, {:.0f} a second: {} events in {:.0f} s of virtual time{}",
               on_terminal_ ? "\r\033[K" : "", done_, seeds_,
               static_cast<double>(done_) / seconds(now - began_).count(), events_,
               virtual_seconds_, on_terminal_ && done_ != seeds_ ? "" : "\n")
        << std::flush;
  }

 private:
  using seconds = std::chrono::duration<double>;

  std::uint64_t seeds_;
  std::uint64_t done_ = 0;
  std::uint64_t events_ = 0;
  double virtual_seconds_ = 0;
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point shown_ = began_;
};

int report_scaling() {
  const auto curves = measure_stealing();
  if (!curves) {
    std::cout << "Measuring the cost of stealing failed: " << curves.error().message() << '\n';
    return 1;
  }
  std::cout << table_of(*curves) << std::flush;
  const auto is_tame = [](const cost_curve& each) { return each.exponent() < largest_exponent; };
  if (std::ranges::all_of(*curves, is_tame)) return 0;
  std::cout << "A cost grows nearly as the square of the shards does, or faster.\n";
  return 1;
}

int explore(const request& asked) {
  // The log is only wanted for a failure, and a replay has it.
  set_log_level(log_level::off);
  progress shown(asked.seeds);
  for (std::uint64_t step = 0; step != asked.seeds; ++step) {
    const std::uint64_t seed = asked.from + step;
    const sim::report found = run(asked.scenario_for(seed), seed);
    if (!found) {
      std::cout << "\nScenario: " << asked.scenario_for(seed).name << '\n' << found << '\n';
      return 1;
    }
    shown.add(found);
  }
  return asked.only != nullptr ? 0 : report_scaling();
}

int simulate(std::span<char*> words) {
  const result<request> asked = parse(words);
  if (!asked) {
    std::cerr << "simulate: " << asked.error().message() << '\n';
    return 2;
  }
  if (asked->help) {
    std::cout << usage;
    for (const scenario& each : all()) std::cout << "                      " << each.name << '\n';
    return 0;
  }
  detail::simulation::replay_with(
      asked->only != nullptr ? fmt::format("./dev simulate --scenario {} --seed", asked->only->name)
                             : "./dev simulate --seed");
  const std::optional<std::uint64_t> seed = asked->seed;
  return seed ? replay(*asked, *seed) : explore(*asked);
}

}  // namespace
}  // namespace pinshard::scenarios

// NOLINTNEXTLINE(bugprone-exception-escape): a lack of memory may end the program
int main(int argc, char** argv) {
  return pinshard::scenarios::simulate(std::span(argv + 1, argv + argc));
}
