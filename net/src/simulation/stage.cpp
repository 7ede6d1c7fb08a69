// Starts the first host, lets time run, and says why it stopped.
#include "stage.hpp"

#include "crash_note.hpp"

#include <pinshard/net/units.hpp>
#include <pinshard/reactor/detail/check_range.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace pinshard::detail::simulation {
namespace {

constexpr std::uint64_t events_to_wind_down = 2'000'000;
constexpr duration longest_delay = 24h;

thread_local stage* running_stage = nullptr;

error check(const sim::faults& wanted) {
  const std::array shares{
      wanted.resets,           wanted.descriptor_shortages, wanted.partitions,
      wanted.packet_loss,      wanted.packet_duplication,   wanted.packet_corruption,
      wanted.packet_reordering};
  if (!std::ranges::all_of(shares, [](double share) { return share >= 0 && share <= 1; })) {
    return {errc::invalid_argument, "each share of sim::faults must be from 0 to 1"};
  }
  const std::array times{wanted.max_latency, wanted.max_stall, wanted.max_partition};
  if (std::ranges::min(times) < 0ns || std::ranges::max(times) > longest_delay) {
    return {errc::invalid_argument, "each time of sim::faults must be from 0 to a day"};
  }
  return {};
}

/// Its tasks cannot be destroyed where they stand, so it stays until the program ends.
void abandon(std::unique_ptr<stage> stuck) {
  static std::mutex lock;
  static auto* const kept = new std::vector<std::unique_ptr<stage>>;
  stuck->around().time.abandon();
  const std::scoped_lock held(lock);
  kept->push_back(std::move(stuck));
}

}  // namespace

stage& stage::current() noexcept {
  require(running_stage != nullptr, "this is only for the tasks of a simulation: see sim::run()");
  return *running_stage;
}

sim::report stage::run(std::uint64_t seed, const sim::options& settings, const sim::body& main) {
  require(running_stage == nullptr && shard::current_or_null() == nullptr,
          "a simulation needs a thread to itself: it cannot run on a shard, or in another");
  const crash_note note(seed);
  auto whole = std::make_unique<stage>(seed, settings.trace);
  running_stage = whole.get();
  whole->perform(settings, main);
  sim::report found = whole->verdict();
  found.seed = seed;
  whole->wind_down();
  running_stage = nullptr;
  if (whole->world_.time.has_fibers()) abandon(std::move(whole));
  return found;
}

void stage::perform(const sim::options& settings, const sim::body& main) {
  set_faults(settings.faults);
  auto made = make_process(1, settings.host, main);
  if (!made) world_.fail(made.error());
  if (world_.failure()) return;

  first_ = *std::move(made);
  first_->start([this](error outcome) {
    if (outcome) world_.fail(std::move(outcome));
    retire(std::move(first_));
    // What is still on its way between sockets that nobody has may take any time.
    world_.time.halt_soon();
  });
  world_.time.set_limits({.latest = later_by(world_.time.now(), settings.time_limit),
                          .max_events = settings.max_events});
  const timeline::halt cause = world_.time.run();
  if (cause == timeline::halt::asked) return;
  std::vector<census> tasks;
  processes_.for_each([&](const process& each) { each.add_censuses(tasks); });
  if (!world_.failure()) world_.fail({errc::failed, explain(cause, settings) + tree_of(tasks)});
}

std::string stage::explain(timeline::halt cause, const sim::options& settings) const {
  if (cause == timeline::halt::too_late) {
    return fmt::format("not done within its time_limit of {}",
                       format_duration(settings.time_limit));
  }
  if (cause == timeline::halt::too_many_events) {
    return fmt::format(
        "not done after its max_events, {}: a task may loop or wait for ever, or a shard spin for "
        "long",
        settings.max_events);
  }
  return "a deadlock: every task waits, and nothing more can happen";
}

/// So that a run which has failed still destroys its tasks, if they can be cancelled.
void stage::wind_down() {
  if (!first_ || world_.time.halted_for_good()) return;
  world_.faults = {};
  ethernet_.follow_faults();
  first_->cancel();
  processes_.for_each([](process& each) { each.wake_every_shard(); });
  world_.time.set_limits({.max_events = world_.time.events() + events_to_wind_down});
  (void)world_.time.run();
}

sim::report stage::verdict() {
  const auto& log = world_.last_log_lines();
  sim::report found{.failure = world_.failure(),
                    .digest = world_.time.digest(),
                    .events = world_.time.events(),
                    .virtual_time = world_.time.elapsed(),
                    .log{log.begin(), log.end()},
                    .totals = totals_};
  processes_.for_each([&](const process& each) { each.add_counts(found.totals); });
  return found;
}

void stage::set_faults(const sim::faults& wanted) {
  if (error wrong = check(wanted)) {
    world_.fail(std::move(wrong));
    return;
  }
  world_.faults = wanted;
  ethernet_.follow_faults();
}

result<std::unique_ptr<process>> stage::make_process(unsigned host,
                                                     const sim::host_options& settings,
                                                     sim::body main) {
  if (error wrong = check_range("the number of a host", host, 1, sim::max_hosts)) return wrong;
  if (error wrong = check_range("a host's open_files", settings.open_files, 1,
                                sim::host_options::max_open_files)) {
    return wrong;
  }
  if (settings.stack == tcp::stack::native) {
    bool taken = false;
    processes_.for_each([&](const process& each) { taken |= each.has_the_device_of(host); });
    if (taken) {
      return error(
          errc::invalid_argument,
          fmt::format("host {} has one device, and its native stack is running already", host));
    }
    main = [this, host, inner = std::move(main)]() -> task<> {
      co_await ethernet_.plug_in(host).or_fail();
      co_await inner().or_fail();
    };
  }
  auto made = std::make_unique<process>(world_, ports_, ethernet_, host, settings, std::move(main));
  processes_.push_back(*made);
  return made;
}

void stage::retire(std::unique_ptr<process> ended) noexcept {
  ended->add_counts(totals_);
}

}  // namespace pinshard::detail::simulation
