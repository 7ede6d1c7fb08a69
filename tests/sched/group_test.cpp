// Groups: joining, failing, cancelling, and keeping callables alive.
#include "../support/task_test.hpp"

#include <memory>
#include <stdexcept>
#include <string>

namespace pinshard::test {
namespace {

task<> append_after(duration delay, std::string& log, char letter) {
  co_await sleep_for(delay).or_fail();
  log += letter;
}

TASK_TEST(a_group, waits_for_every_task_even_those_spawned_by_its_tasks) {
  std::string log;
  co_await with_group([&](task_group& all) {
    all.spawn([&]() -> task<> {
      co_await append_after(1ms, log, 'b').or_fail();
      all.spawn(append_after, 1ms, std::ref(log), 'c');
    });
    EXPECT_EQ(all.size(), 2U);
    log += 'a';
  }).or_fail();
  EXPECT_EQ(log, "abc");
}

TASK_TEST(a_group, gives_its_first_failure_after_cancelling_and_joining_the_rest) {
  int cleaned_up = 0;
  const result<> outcome = co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> {
      EXPECT_EQ((co_await sleep_for(forever)).error(), errc::cancelled);
      co_await shielded(sleep_for(2ms)).or_fail();
      ++cleaned_up;
      co_await fail(errc::closed);
    });
    all.spawn([]() -> task<> { co_await fail(errc::limit_exceeded); });
    co_await sleep_for(forever).or_fail();
  });
  EXPECT_EQ(outcome.error(), errc::limit_exceeded);
  EXPECT_EQ(cleaned_up, 1);
}

TASK_TEST(a_group, joins_its_tasks_when_the_body_throws) {
  int alive = 0;
  const result<> outcome = co_await with_group([&](task_group& all) {
    all.spawn([held = tracer(alive)] { return sleep_for(forever); });
    throw std::logic_error("in the body");
  });
  EXPECT_EQ(outcome.error().message(), "exception: in the body");
  EXPECT_EQ(alive, 0);
}

TASK_TEST(a_group, whose_plain_body_spawns_nothing_ends_as_that_does) {
  EXPECT_TRUE(co_await with_group([](task_group& all) { EXPECT_EQ(all.size(), 1U); }));
  const result<> outcome =
      co_await with_group([](task_group&) { throw std::runtime_error("none"); });
  EXPECT_EQ(outcome.error(), errc::exception);
}

TASK_TEST(a_group, that_began_empty_waits_for_whatever_another_task_spawns_while_it_lives) {
  task_group* open = nullptr;
  int unfinished = 0;
  const auto withdraw = [](task_group** published) { *published = nullptr; };
  co_await with_group([&](task_group& outer) -> task<> {
    outer.spawn([&]() -> task<> {
      for (;; co_await yield().or_fail()) {
        if (open == nullptr) continue;
        ++unfinished;
        std::exchange(open, nullptr)->spawn([&] { --unfinished; });
      }
    });
    // The budget of awaits runs out at each point of a group's life in turn.
    for (int round = 0; round < 1000 && unfinished == 0; ++round) {
      if (round % 7 == 0) co_await check_cancelled().or_fail();
      auto guard = std::unique_ptr<task_group*, decltype(withdraw)>(&open);
      co_await with_group([guard = std::move(guard)](task_group& inner) {
        *guard = &inner;
      }).or_fail();
      EXPECT_EQ(unfinished, 0);
    }
    outer.cancel();
  }).or_fail();
}

TASK_TEST(a_group, fails_if_a_function_throws_before_it_has_made_its_task) {
  const result<> outcome = co_await together([]() -> task<> { throw std::logic_error("early"); });
  EXPECT_EQ(outcome.error(), errc::exception);
}

TASK_TEST(a_group, succeeds_when_it_cancels_itself_and_cancels_latecomers_too) {
  error late;
  EXPECT_TRUE(co_await with_group([&](task_group& all) -> task<> {
    all.spawn([] { return sleep_for(forever); });
    co_await yield().or_fail();
    all.cancel();
    all.spawn([&]() -> task<> { late = (co_await sleep_for(forever)).error(); });
    co_await sleep_for(forever).or_fail();
  }));
  EXPECT_EQ(late, errc::cancelled);
}

TASK_TEST(a_group, passes_cancellation_down_and_reports_it) {
  const auto nested = [] {
    return together([] { return together([] { return sleep_for(forever); }); });
  };
  EXPECT_EQ((co_await cancel_once_waiting(nested)).error(), errc::cancelled);
  EXPECT_EQ((co_await within(1ms, nested)).error(), errc::timed_out);
}

TASK_TEST(a_group, that_starts_in_a_cancelled_scope_is_cancelled) {
  const result<> outcome = co_await cancel_once_waiting([]() -> task<> {
    (void)co_await sleep_for(forever);
    co_await together([] { return sleep_for(forever); }).or_fail();
  });
  EXPECT_EQ(outcome.error(), errc::cancelled);
}

TASK_TEST(a_temporary_lambda, keeps_its_captures_after_suspending) {
  int alive = 0;
  int checked = 0;
  const auto make = [&] {
    return [&, held = tracer(alive), text = std::string(100, 'x')]() -> task<> {
      co_await sleep_for(1ms).or_fail();
      EXPECT_GT(alive, 0);
      EXPECT_EQ(text, std::string(100, 'x'));
      ++checked;
    };
  };
  co_await with_group([&](task_group& all) { all.spawn(make()); }).or_fail();
  auto bounded = within(1h, make());
  co_await std::move(bounded).or_fail();
  auto protected_work = shielded(make());
  co_await std::move(protected_work).or_fail();
  EXPECT_EQ(checked, 3);
  EXPECT_EQ(alive, 0);
}

TASK_TEST(a_spawned_task, may_take_a_reference_to_a_converted_argument) {
  std::string seen;
  const auto keep = [&](const std::string& text) -> task<> {
    co_await sleep_for(1ms).or_fail();
    seen = text;
  };
  constexpr const char* literal = "too long for the small-string optimisation";
  co_await with_group([&](task_group& all) { all.spawn(keep, literal); }).or_fail();
  EXPECT_EQ(seen, literal);
}

TASK_TEST(a_spawned_task, may_be_a_member_of_an_object_or_of_a_pointer_to_one) {
  struct journal {
    task<> add(const std::string& text) {
      co_await sleep_for(1ms).or_fail();
      size += text == std::string(20, 'x') ? text.size() : 0;
    }
    std::size_t size = 0;
  };
  const auto shared = std::make_shared<journal>();
  co_await with_group([&](task_group& all) {
    all.spawn(&journal::add, shared, "xxxxxxxxxxxxxxxxxxxx");
    all.spawn(&journal::add, shared.get(), "xxxxxxxxxxxxxxxxxxxx");
    all.spawn(&journal::add, std::ref(*shared), "xxxxxxxxxxxxxxxxxxxx");
    all.spawn(&journal::add, *shared, "goes to a copy");
  }).or_fail();
  EXPECT_EQ(shared->size, 60U);
}

TEST(a_group, aborts_when_it_is_used_from_another_shard) {
  const auto misuse = [] {
    return with_group([](task_group& all) { return call_on(1, [&] { all.cancel(); }); });
  };
  EXPECT_DEATH(run_task(misuse), "a group was used off its shard");
}

TEST(an_event, aborts_when_it_is_set_from_another_shard_than_its_waiters) {
  const auto misuse = []() -> task<> {
    event shared;
    co_await together([&] { return shared.wait(); },
                      [&] { return call_on(1, [&] { shared.set(); }); })
        .or_fail();
  };
  EXPECT_DEATH(run_task(misuse), "an event was used off its waiters' shard");
}

TASK_TEST(an_event, wakes_its_waiters_in_order_and_forgets_those_who_left) {
  event go;
  std::string log;
  const auto wait_and_log = [&](char letter) -> task<> {
    co_await go.wait().or_fail();
    log += letter;
  };
  co_await together([&] { return wait_and_log('a'); }, [&] { return wait_and_log('b'); },
                    [&]() -> task<> {
                      EXPECT_EQ((co_await within(1ms, wait_and_log('x'))).error(), errc::timed_out);
                      go.set();
                    })
      .or_fail();
  co_await wait_and_log('c').or_fail();
  EXPECT_EQ(log, "abc");
}

}  // namespace
}  // namespace pinshard::test
