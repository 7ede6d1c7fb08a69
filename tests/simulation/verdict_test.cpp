// What makes a simulation fail, what it then says, and that a seed repeats.
#include "simulation_test.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/descriptor_wait.hpp>
#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/mutex.hpp>

#include <csignal>
#include <cstdlib>
#include <sstream>

namespace pinshard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::string text_of(const sim::report& run) {
  return (std::ostringstream() << run).str();
}

task<> lock_both(mutex& first, mutex& second) {
  const auto one = co_await first.lock().or_fail();
  co_await sleep_for(1ms).or_fail();
  const auto other = co_await second.lock().or_fail();
}

task<> embrace() {
  mutex left;
  mutex right;
  co_await with_group([&](task_group& both) {
    both.spawn(lock_both, std::ref(left), std::ref(right));
    both.spawn(lock_both, std::ref(right), std::ref(left));
  }).or_fail();
}

TEST(a_deadlock, fails_the_run_with_the_tree_of_tasks_of_every_host) {
  const std::string failure = failure_of([] { return sim::run_host(2, {}, embrace); });
  EXPECT_THAT(failure, StartsWith("a deadlock: "));
  EXPECT_THAT(failure, ContainsRegex("\n +1 +a host .*\n +1 +its group .*  test::embrace.*\n"
                                     " +2 +a lock or permit .*    test::lock_both"));
}

TEST(a_run_that_has_failed, still_ends_its_tasks_if_they_can_be_cancelled) {
  const auto held = std::make_shared<int>();
  const sim::report run = sim::run(1, {}, [&]() -> task<> {
    const std::vector<std::shared_ptr<int>> copies(1, held);
    co_await sleep_for(forever).or_fail();
  });
  EXPECT_THAT(run.failure.message(), StartsWith("a deadlock: "));
  EXPECT_EQ(held.use_count(), 1);
}

TEST(a_run_that_has_failed, does_no_harm_to_the_next_if_they_cannot) {
  const sim::body talk = [] {
    return with_echo_host({}, []() -> task<> {
      tcp::connection server = co_await tcp::connect(sim::address_of(2, 7)).or_fail();
      co_await ping(server).or_fail();
    });
  };
  const sim::report before = sim::run(1, {}, talk);
  const auto stuck = []() -> task<> { co_await shielded(sleep_for(forever)).or_fail(); };
  EXPECT_THAT(failure_of([&] { return with_echo_host({}, stuck); }), StartsWith("a deadlock: "));
  const sim::report after = sim::run(1, {}, talk);
  EXPECT_TRUE(after) << after;
  EXPECT_EQ(after.digest, before.digest);
}

/// The public API has no way to start a task without an owner.
class ownerless final : public detail::strand, private detail::task_source {
  static task<> forgotten() { co_await sleep_for(1h).or_fail(); }

  detail::unstarted_task make_task() override {
    enrol();
    return frame_of(forgotten());
  }
  void on_finished(error /*outcome*/) noexcept override {}
  void report_to(detail::census& taking) const override { taking.add(own_scope(), {}); }
};

TEST(a_leak, of_a_task_fails_the_run_with_its_tree) {
  const std::string failure = failure_of([]() -> task<> {
    detail::schedule(*new ownerless);
    co_await sleep_for(1s).or_fail();
  });
  EXPECT_THAT(failure, AllOf(StartsWith("a leak: tasks are left on host 1"),
                             ContainsRegex("\n +1 +a timer .*ownerless::forgotten")));
}

TEST(a_run, fails_at_its_limits_with_the_tree_of_tasks) {
  const sim::body ticks = []() -> task<> {
    for (;;) co_await sleep_for(1s).or_fail();
  };
  EXPECT_THAT(failure_of(ticks, {.time_limit = 1min}),
              AllOf(StartsWith("not done within its time_limit of 1m"), HasSubstr("a timer")));
  EXPECT_THAT(failure_of(ticks, {.max_events = 1000}),
              AllOf(StartsWith("not done after its max_events, 1000"), HasSubstr("a timer")));
}

TEST(a_run, fails_with_its_first_check_and_shows_the_log_before_that) {
  const sim::report run = sim::run(7, {}, []() -> task<> {
    co_await sleep_for(61s).or_fail();
    log_warning("before");
    sim::check(true, "none");
    sim::check(false, "first");
    sim::check(false, "second");
    log_warning("after");
    for (;;) co_await sleep_for(1s).or_fail();
  });
  EXPECT_THAT(text_of(run),
              ContainsRegex("^Seed 7 failed after 61\\.[0-9]+ s of virtual time and [0-9]+ events: "
                            "first\nThe log before that:\n"
                            "  host 1: 2030-01-01T00:01:01\\.[0-9]+Z warning shard-0: before\n"
                            "To replay it, run the same test with PINSHARD_SIMULATION_SEED=7$"));
}

TEST(a_run, fails_with_the_error_or_the_exception_of_its_body) {
  EXPECT_TRUE(sim::run(1, {}, []() -> task<> { co_await fail(errc::closed); }).failure ==
              errc::closed);
  EXPECT_THAT(failure_of([]() -> task<> { throw std::runtime_error("thrown"); }),
              HasSubstr("thrown"));
}

TEST(a_run, refuses_to_wait_for_a_real_descriptor) {
  EXPECT_THAT(failure_of([]() -> task<> { (void)co_await readable(STDIN_FILENO); }),
              HasSubstr("a real descriptor"));
}

TEST(a_run, names_a_setting_that_is_out_of_range) {
  const sim::body nothing = []() -> task<> { co_return; };
  EXPECT_THAT(failure_of(nothing, {.faults = {.resets = 1.5}}), HasSubstr("from 0 to 1"));
  EXPECT_THAT(failure_of(nothing, {.faults = {.max_latency = -1s}}), HasSubstr("from 0 to a day"));
  EXPECT_THAT(failure_of(nothing, {.host = {.open_files = 0}}), HasSubstr("open_files must be"));
  EXPECT_THAT(failure_of(nothing, {.host = {.runtime = {.shards = 0}}}),
              HasSubstr("starting host 1: the number of shards must be from 1 to 1024"));
  EXPECT_THAT(failure_of([&] { return sim::run_host(251, {}, nothing); }), HasSubstr("1 to 250"));
  EXPECT_THAT(text_of(sim::explore({.seeds = 0}, nothing)), HasSubstr("at least one seed"));
}

TEST(a_crash, names_its_seed) {
  const auto crash = [](int number) {
    (void)sim::run(42, {}, [number]() -> task<> {
      raise(number);
      co_return;
    });
  };
  EXPECT_DEATH(crash(SIGABRT), "crashed at seed 42.\nTo replay it.*SEED=42");
  EXPECT_DEATH(crash(SIGSEGV), "crashed at seed 42");
  EXPECT_DEATH(sim::compute(1s), "only for the tasks of a simulation");
}

// NOLINTNEXTLINE(misc-no-recursion): that is the point
[[gnu::noinline]] int descend(const volatile int& depth) {
  const volatile int deeper = depth + 1;
  return deeper > 0 ? descend(deeper) + depth : 0;
}

TEST(a_crash, names_its_seed_even_if_the_stack_has_overflowed) {
  const sim::body overflow = []() -> task<> {
    const int top = 0;
    descend(top);
    co_return;
  };
  EXPECT_DEATH((void)sim::run(42, {}, overflow), "crashed at seed 42");
}

task<> fail_now_and_then() {
  if (sim::chance(0.1)) co_await fail(errc::failed);
}

TEST(exploring, stops_at_the_first_seed_that_fails) {
  const sim::report found = sim::explore({}, fail_now_and_then);
  ASSERT_FALSE(found);
  EXPECT_FALSE(sim::run(found.seed, {}, fail_now_and_then));
  for (std::uint64_t seed = 1; seed < found.seed; ++seed) {
    EXPECT_TRUE(sim::run(seed, {}, fail_now_and_then));
  }
}

TEST(exploring, stops_when_the_test_says_that_it_has_failed) {
  int runs = 0;
  const sim::report found =
      sim::explore({.has_failed = [&] { return runs >= 3; }}, [&]() -> task<> {
        ++runs;
        co_return;
      });
  EXPECT_THAT(text_of(found), AllOf(StartsWith("Seed 3 failed"), EndsWith("SEED=3")));
}

TEST(exploring, runs_only_the_seed_that_the_environment_names) {
  int runs = 0;
  const sim::body count = [&]() -> task<> {
    ++runs;
    co_return;
  };
  setenv("PINSHARD_SIMULATION_SEED", "12345", 1);
  EXPECT_EQ(sim::explore({}, count).seed, 12'345U);
  setenv("PINSHARD_SIMULATION_SEED", "12x", 1);
  EXPECT_THAT(text_of(sim::explore({}, count)), HasSubstr("PINSHARD_SIMULATION_SEED is '12x'"));
  unsetenv("PINSHARD_SIMULATION_SEED");
  EXPECT_EQ(runs, 1);
}

TEST(a_digest, changes_with_a_single_byte_that_is_sent) {
  const auto digest_of = [](std::string_view text) {
    const sim::body talk = [text] {
      return with_echo_host({}, [text]() -> task<> {
        tcp::connection server = co_await tcp::connect(sim::address_of(2, 7)).or_fail();
        co_await server.write(text).or_fail();
        co_await server.read().or_fail();
      });
    };
    return sim::run(1, {}, talk).digest;
  };
  EXPECT_EQ(digest_of("a"), digest_of("a"));
  EXPECT_NE(digest_of("a"), digest_of("b"));
}

}  // namespace
}  // namespace pinshard::test
