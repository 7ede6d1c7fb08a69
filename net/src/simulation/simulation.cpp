// The simulator's public face.
#include <pinshard/net/simulation.hpp>

#include "../text.hpp"
#include "crash_note.hpp"
#include "stage.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <ostream>

namespace pinshard::sim {
namespace {

using detail::simulation::process;
using detail::simulation::stage;

detail::simulation::world& this_world() noexcept {
  return stage::current().around();
}

/// A process, as work that a task of another host waits for.
class host_at_work final : public detail::remote_work {
 public:
  using value_type = void;

  explicit host_at_work(std::unique_ptr<process> unstarted) noexcept
      : process_(std::move(unstarted)), purpose_(process_->purpose()) {}

  void deliver_to(detail::value_slot<void>& /*slot*/) noexcept {}
  [[nodiscard]] detail::wait_purpose purpose() const noexcept override { return purpose_; }
  [[nodiscard]] bool cancel() noexcept override {
    if (process_) process_->cancel();
    return false;
  }

 private:
  void send(detail::shard& /*entrance*/) noexcept override {
    process_->start([this](error outcome) {
      stage::current().retire(std::move(process_));
      answer_request(std::move(outcome));
    });
  }

  std::unique_ptr<process> process_;
  detail::wait_purpose purpose_;
};

std::string_view variable(const char* name) noexcept {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

result<std::uint64_t> parse_seed(std::string_view text) {
  std::uint64_t seed = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), seed);
  if (failure == std::errc{} && end == text.end()) return seed;
  return error(errc::invalid_argument, "PINSHARD_SIMULATION_SEED is " + detail::in_quotes(text) +
                                           ", which is not a whole number that fits 64 bits");
}

report refusal(error cause) {
  report refused;
  refused.failure = std::move(cause);
  return refused;
}

}  // namespace

report run(std::uint64_t seed, const options& settings, const body& main) {
  const bool had_failed = settings.has_failed && settings.has_failed();
  options chosen = settings;
  chosen.trace |= variable("PINSHARD_SIMULATION_TRACE") == "1";
  report found = stage::run(seed, chosen, main);
  if (found && !had_failed && settings.has_failed && settings.has_failed()) {
    found.failure = {errc::failed, "an expectation of the test's failed"};
  }
  return found;
}

report explore(const options& settings, const body& main) {
  if (const std::string_view text = variable("PINSHARD_SIMULATION_SEED"); !text.empty()) {
    const result<std::uint64_t> seed = parse_seed(text);
    return seed ? run(*seed, settings, main) : refusal(seed.error());
  }
  if (settings.seeds == 0) {
    return refusal({errc::invalid_argument, "there must be at least one seed"});
  }
  for (std::uint64_t seed = 1;; ++seed) {
    report found = run(seed, settings, main);
    if (!found || seed == settings.seeds) return found;
  }
}

std::ostream& operator<<(std::ostream& out, const report& shown) {
  if (shown.events == 0) return out << "The simulation did not start: " << shown.failure.message();
  out << fmt::format("Seed {} {} after {:.6f} s of virtual time and {} events", shown.seed,
                     shown ? "passed" : "failed",
                     std::chrono::duration<double>(shown.virtual_time).count(), shown.events);
  if (shown) return out << '.';
  out << ": " << shown.failure.message() << '\n';
  if (!shown.log.empty()) out << "The log before that:\n";
  for (const std::string& line : shown.log) out << "  " << line << '\n';
  return out << detail::simulation::how_to_replay(shown.seed);
}

address address_of(unsigned host, std::uint16_t port) noexcept {
  detail::require(host >= 1 && host <= max_hosts, "the number of a host must be from 1 to 250");
  return address::ipv4({10, 0, 0, static_cast<std::uint8_t>(host)}, port);
}

task<> run_host(unsigned host, host_options settings, body main) {
  auto made = co_await stage::current().make_process(host, settings, std::move(main)).or_fail();
  co_await detail::remote_awaiter(host_at_work(std::move(made))).or_fail();
}

void compute(duration span) noexcept {
  this_world().time.pause(std::max(span, 0ns));
}

void partition(unsigned one_host, unsigned other_host, duration span) noexcept {
  this_world().partition(one_host, other_host, span);
}

void set_faults(const faults& wanted) {
  stage::current().set_faults(wanted);
}

std::uint64_t pick(std::uint64_t least, std::uint64_t most) noexcept {
  detail::require(least <= most, "pick() takes the least number first");
  return this_world().lots.between(least, most);
}

duration pick(duration least, duration most) noexcept {
  detail::require(0ns <= least && least <= most, "pick() takes times from 0 up, the least first");
  return this_world().lots.between(least, most);
}

bool chance(double share) noexcept {
  return this_world().lots.chance(share);
}

void check(bool holds, std::string_view complaint) {
  detail::simulation::world& around = this_world();
  if (holds || around.failure()) return;
  around.fail({errc::failed, std::string(complaint)});
  around.time.halt_soon();
}

}  // namespace pinshard::sim
