// Shares the budget between the search and the confirmation, and records their runs.
#include "tuning.hpp"

#include "../common/report.hpp"
#include "summary.hpp"
#include "trial.hpp"

#include <fmt/format.h>

namespace tune {
namespace {

using namespace pinshard;

/// For runs that take longer than those before them.
constexpr double spare_time = 1.1;

class tuning {
 public:
  tuning(const request& wanted, waiter& waits, progress_bar& progress)
      : wanted_(&wanted), waits_(&waits), progress_(&progress) {}

  result<> plan() {
    progress_->begin_run("reading the server's --help");
    auto offered = ask_for_flags(*wanted_, *waits_);
    if (!offered) return offered.error();
    auto space =
        plan_space(wanted_->varied, wanted_->server, *offered, wanted_->cpus.server.size());
    if (!space) return space.error();
    found.offered = *std::move(offered);
    found.space = *std::move(space);
    return {};
  }

  result<> explore() {
    auto searched =
        find_best(found.space, wanted_->aim, [this](const choice& tried) -> result<measurement> {
          if (!has_time_for((2 * wanted_->pairs) + 1)) return errc::timed_out;
          return measure("searching", tried);
        });
    if (!searched) return searched.error();
    found.searched = *std::move(searched);
    if (found.searched.untried.size() < found.space.size()) return {};
    if (found.runs.empty()) {
      return error(errc::failed, "the budget ended before the first run did: raise --budget");
    }
    return error(errc::failed,
                 fmt::format("the budget is too short to try one setting and confirm it, as each "
                             "run takes {} in all: raise --budget, or lower --duration",
                             cli::readable(time_per_run())));
  }

  result<> conclude() {
    auto confirmed = confirm(found.searched.best, wanted_->pairs, wanted_->aim,
                             [this](const choice& tried) { return measure("confirming", tried); });
    if (!confirmed) return confirmed.error();
    const std::optional<evidence> shown = confirmed->shown;
    found.defaults = shown ? shown->defaults : median_with_defaults();
    found.confirmed = *std::move(confirmed);
    found.elapsed = waits_->elapsed();
    return {};
  }

  findings found;

 private:
  result<measurement> measure(std::string_view phase, const choice& tried) {
    progress_->begin_run(fmt::format("{}, {}", phase, spell(tried)));
    const duration began = waits_->elapsed();
    auto run = run_trial(*wanted_, tried, *waits_);
    if (run) {
      time_in_runs_ += waits_->elapsed() - began;
      found.runs.push_back({.tried = tried, .figures = *run});
      progress_->end_run(waits_->elapsed(), describe(*run));
    } else if (run.error() == errc::unsupported) {
      progress_->say("ruled out: " + found.failures.emplace_back(run.error().message()));
    }
    return run;
  }

  /// With starting and stopping.
  [[nodiscard]] duration time_per_run() const {
    return found.runs.empty() ? 0ns : time_in_runs_ / std::ssize(found.runs);
  }

  [[nodiscard]] bool has_time_for(std::size_t runs) const {
    const auto needed = time_per_run() * (static_cast<double>(runs) * spare_time);
    return waits_->elapsed() + needed < wanted_->budget;
  }

  /// There is such a run, since the search begins with one.
  [[nodiscard]] measurement median_with_defaults() const {
    std::vector<measurement> runs;
    for (const auto& [tried, figures] : found.runs) {
      if (tried.empty()) runs.push_back(figures);
    }
    return median_of(runs);
  }

  const request* wanted_;
  waiter* waits_;
  progress_bar* progress_;
  duration time_in_runs_{};
};

}  // namespace

result<findings> run_tuning(const request& wanted, waiter& waits, progress_bar& progress) {
  tuning state(wanted, waits, progress);
  for (const auto step : {&tuning::plan, &tuning::explore, &tuning::conclude}) {
    if (const result<> taken = (state.*step)(); !taken) return taken.error();
  }
  return std::move(state.found);
}

}  // namespace tune
