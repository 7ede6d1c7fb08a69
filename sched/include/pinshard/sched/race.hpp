// Waits for whichever of several things ends first.
#pragma once

#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/group.hpp>

#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {
namespace detail {

/// One piece of work in a race, and what came of it.
template <class T>
class entrant {
 public:
  explicit entrant(task<T> work) noexcept : work_(std::move(work)) {}

  /// Never fails, so that the group keeps no outcome to itself.
  task<> run(task_group& rivals) {
    outcome_.emplace(co_await std::move(work_));
    rivals.cancel();
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only after run()
  result<T>& outcome() noexcept { return *outcome_; }

 private:
  task<T> work_;
  std::optional<result<T>> outcome_;
};

template <class... Values>
task<std::tuple<result<Values>...>> run_race(entrant<Values>... entrants) {
  co_await with_group([&](task_group& rivals) {
    (rivals.spawn([&rivals, one = &entrants] { return one->run(rivals); }), ...);
  }).or_fail();
  if ((entrants.outcome().error() && ...)) {
    for (const error* failure : {&entrants.outcome().error()...}) {
      if (*failure != errc::cancelled) co_return *failure;
    }
    co_return errc::cancelled;
  }
  co_return std::tuple<result<Values>...>(std::move(entrants.outcome())...);
}

}  // namespace detail

/// Runs the pieces of `work` side by side on this shard. Each is a task, a job, a wait such as
/// `peer.read()`, or a callable that gives one. When one ends, with a value or a failure, the rest
/// are cancelled and waited for. They start in the order given, so of those that need no waiting
/// the first wins.
///
/// It gives a std::tuple with the result of each, in which a loser has errc::cancelled. Several may
/// end together, so look at them all: that way nothing that was received is lost.
///
/// If none has a value, the race itself fails: with the first error, in the order given, that is
/// not errc::cancelled, or else with that. Cancellation reaches them all.
template <class... Work>
task<std::tuple<result<detail::value_of_work<Work>>...>> race(Work... work) {
  static_assert(sizeof...(Work) != 0, "a race needs something to wait for");
  return detail::run_race(
      detail::entrant<detail::value_of_work<Work>>(detail::as_task(std::move(work)))...);
}

}  // namespace pinshard
