// The checker itself, on programs whose answers are known.
#include "explorer.hpp"
#include "primitives.hpp"

#include <gmock/gmock.h>

#include <mutex>
#include <set>

namespace model {
namespace {

using testing::HasSubstr;

template <class Body>
struct running {
  void run() const { body(); }
  Body body;
};

template <class... Bodies>
report explore_threads(machine& subject, const checks& wanted, Bodies... bodies) {
  (subject.spawn<running<Bodies>>("a thread", running<Bodies>{bodies}), ...);
  return explore(subject, wanted);
}

TEST(the_checker, finds_every_outcome_of_three_unguarded_increments) {
  machine subject;
  auto& count = subject.share<atomic<int>>();
  const auto increment = [&] { count.store(count.load() + 1); };
  std::set<int> outcomes;
  const report found = explore_threads(subject, {.at_end = [&] { outcomes.insert(count.load()); }},
                                       increment, increment, increment);
  EXPECT_EQ(found.violation, "");
  EXPECT_EQ(outcomes, (std::set{1, 2, 3}));
}

TEST(the_checker, lets_a_mutex_guard_shared_memory) {
  machine subject;
  auto& guard = subject.share<mutex>();
  auto& count = subject.share<int>(0);
  const auto increment = [&] {
    const std::scoped_lock lock(guard);
    ++count;
  };
  std::set<int> outcomes;
  (void)explore_threads(subject, {.at_end = [&] { outcomes.insert(count); }}, increment, increment);
  EXPECT_EQ(outcomes, std::set{2});
}

TEST(the_checker, finds_a_lost_wake_up_and_shows_its_schedule) {
  machine subject;
  auto& ready = subject.share<atomic<bool>>();
  auto& asleep = subject.share<atomic<bool>>();
  auto& bell = subject.share<doorbell>();
  const auto looks_before_it_announces = [&] {
    if (ready.load()) return;
    asleep.store(true);
    bell.sleep_until_rung();
    asleep.store(false);
  };
  const auto wakes = [&] {
    ready.store(true);
    if (asleep.load()) bell.wake();
  };
  const report found =
      explore_threads(subject, {.at_end = [&] { verify(!asleep.load(), "it sleeps on"); }},
                      looks_before_it_announces, wakes);
  EXPECT_THAT(found.violation, HasSubstr("it sleeps on, after this schedule"));
  EXPECT_THAT(found.violation, HasSubstr("store 0 -> 1"));
}

TEST(the_checker, tells_a_spin_that_can_end_from_one_that_cannot) {
  for (const bool released : {true, false}) {
    machine subject;
    auto& flag = subject.share<atomic<bool>>();
    const auto spins = [&] {
      for (forget_locals(); !flag.load();) forget_locals();
    };
    const report found = explore_threads(subject, {}, spins, [&] { flag.store(released); });
    EXPECT_EQ(found.violation.contains("no schedule leads from here to an end"), !released);
  }
}

TEST(the_checker, follows_every_choice) {
  machine subject;
  auto& chosen = subject.share<atomic<unsigned>>();
  const report found = explore_threads(subject, {}, [&] { chosen.store(choose(5, "a number")); });
  EXPECT_EQ(found.ends, 5U);
}

}  // namespace
}  // namespace model
