// Calls between shards, and the mailbox that carries them.
#include "../support/task_test.hpp"

#include <pinshard/sched/detail/mailbox.hpp>

#include <semaphore.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace pinshard::test {
namespace {

TASK_TEST(a_call, runs_on_the_other_shard_and_resumes_at_home) {
  const auto add_shard = [](std::unique_ptr<unsigned> base) -> task<unsigned> {
    co_await sleep_for(1ms).or_fail();
    co_return *base + this_shard();
  };
  EXPECT_EQ(*co_await call_on(1, add_shard, std::make_unique<unsigned>(40)), 41U);
  EXPECT_EQ(this_shard(), 0U);
  EXPECT_EQ(*co_await call_on(0, add_shard, std::make_unique<unsigned>(40)), 40U);
  EXPECT_EQ(*co_await call_on(1, [] { return call_on(0, this_shard); }), 0U);
}

TASK_TEST(a_call, brings_back_errors_and_exceptions) {
  EXPECT_EQ((co_await call_on(1, [] { return result<int>(errc::closed); })).error(), errc::closed);
  EXPECT_EQ((co_await call_on(1, [] { throw std::logic_error("there"); })).error().message(),
            "exception: there");
}

TASK_TEST(a_call, of_a_plain_function_destroys_it_on_the_other_shard) {
  unsigned destroyed_on = 0;
  const auto note = [](unsigned* place) { *place = this_shard(); };
  auto function = [held = std::unique_ptr<unsigned, decltype(note)>(&destroyed_on)] {};
  co_await call_on(1, std::move(function)).or_fail();
  EXPECT_EQ(destroyed_on, 1U);
}

TASK_TEST(a_call, copies_a_returned_reference_before_a_converted_argument_dies) {
  // NOLINTBEGIN(bugprone-return-const-ref-from-parameter): that is the case in point
  struct fallback {
    [[nodiscard]] const std::string& of(const std::string& text) const { return text; }
  };
  const auto same = [](const std::string& text) -> const std::string& { return text; };
  // NOLINTEND(bugprone-return-const-ref-from-parameter)
  const char* text = "so long that no string holds it in place";
  EXPECT_EQ(*co_await call_on(1, same, text), text);
  EXPECT_EQ(*co_await call_on(1, &fallback::of, fallback{}, text), text);
}

TASK_TEST(a_call, of_a_plain_function_brings_its_value_though_it_is_cancelled_meanwhile) {
  std::atomic<bool> cancelled = false;
  const auto slow = [&] {
    while (!cancelled) std::this_thread::yield();
    return 7;
  };
  result<int> answer = 0;
  co_await with_group([&](task_group& both) {
    both.spawn([&]() -> task<> { answer = co_await call_on(1, slow); });
    both.spawn([&] {
      both.cancel();
      cancelled = true;
    });
  }).or_fail();
  EXPECT_EQ(answer.value(), 7);
}

TASK_TEST(many_calls, begin_to_leave_before_the_turn_is_over) {
  std::atomic<bool> arrived = false;
  co_await with_group([&](task_group& all) {
    for (int call = 0; call < 100; ++call) {
      all.spawn([&] { return call_on(1, [&] { arrived = true; }); });
    }
    all.spawn([&] {
      for (const time_point end = now() + patience / 2; !arrived && now() < end;) continue;
      EXPECT_TRUE(arrived);
    });
  }).or_fail();
}

TASK_TEST(a_cancelled_call, ends_only_when_its_function_has) {
  std::atomic<bool> cleaned_up = false;
  const auto linger = [&]() -> task<> {
    result<> slept = co_await sleep_for(forever);
    co_await shielded(sleep_for(2ms)).or_fail();
    cleaned_up = true;
    co_await std::move(slept).or_fail();
  };
  EXPECT_EQ((co_await within(1ms, call_on(1, linger))).error(), errc::timed_out);
  EXPECT_TRUE(cleaned_up);
}

TASK_TEST(a_cancelled_call, keeps_a_value_that_was_already_made) {
  for (int round = 0; round < 2000; ++round) {
    EXPECT_EQ(*co_await cancel_once_waiting(call_on(1, [round] { return round; })), round);
  }
}

TASK_TEST(calls, start_in_the_order_in_which_they_were_made) {
  std::vector<int> arrivals;  // for shard 1
  co_await with_group([&](task_group& all) {
    for (int i = 0; i < 5000; ++i) {
      all.spawn([&, i] { return call_on(1, [&, i] { arrivals.push_back(i); }); });
    }
  }).or_fail();
  EXPECT_EQ(arrivals.size(), 5000U);
  EXPECT_TRUE(std::ranges::is_sorted(arrivals));
}

TEST(calls, all_arrive_between_more_shards_than_there_are_cores) {
  constexpr unsigned shards = 8;
  constexpr int calls_each = 2000;
  std::array<int, shards> received{};  // each for its own shard
  const auto call_at_random = [&]() -> task<> {
    for (int i = 0; i < calls_each; ++i) {
      const auto callee = static_cast<unsigned>(random_bits() % shards);
      co_await call_on(callee, [&] { ++received.at(this_shard()); }).or_fail();
    }
  };
  run_task([&] { return on_every_shard(call_at_random); }, {.shards = shards});
  int total = 0;
  for (const int count : received) total += count;
  EXPECT_EQ(total, shards * calls_each);
  EXPECT_GT(std::ranges::min(received), calls_each / 2);
}

TASK_TEST(on_every_shard, cancels_the_others_when_one_fails) {
  const result<> outcome = co_await on_every_shard([]() -> task<> {
    if (this_shard() == 1) co_await fail(errc::closed);
    co_await sleep_for(forever).or_fail();
  });
  EXPECT_EQ(outcome.error(), errc::closed);
}

TEST(a_call, to_a_shard_that_does_not_exist_aborts) {
  EXPECT_DEATH(run_task([]() -> task<> { (void)co_await call_on(2, [] {}); }), "below shard_count");
}

struct letter final : detail::continuation {
  void run() noexcept override {}
  int number = 0;
  std::size_t sender = 0;
};

bool send(detail::mailbox& box, letter& sent) {
  detail::mail_batch batch;
  batch.add(sent);
  return box.deliver(batch);
}

TEST(a_mailbox, asks_only_the_first_sender_to_wake_a_sleeper) {
  detail::mailbox box;
  std::array<letter, 2> letters;
  EXPECT_TRUE(box.begin_sleep());
  EXPECT_TRUE(send(box, letters[0]));
  EXPECT_FALSE(send(box, letters[1]));
  box.end_sleep();
  EXPECT_FALSE(box.begin_sleep());
}

TEST(a_mailbox, loses_no_letter_and_no_wake_up_and_keeps_each_senders_order) {
  constexpr std::size_t senders = 4;
  constexpr int letters_each = 20'000;
  detail::mailbox box;
  sem_t doorbell;
  sem_init(&doorbell, 0, 0);
  const timespec give_up{.tv_sec = time(nullptr) + (patience / 1s), .tv_nsec = 0};
  std::vector<letter> letters(senders * letters_each);
  std::vector<std::jthread> threads;
  threads.reserve(senders);
  for (std::size_t sender = 0; sender < senders; ++sender) {
    threads.emplace_back([&, sender] {
      for (int number = 0; number < letters_each; ++number) {
        letter& sent = letters[(sender * letters_each) + static_cast<std::size_t>(number)];
        sent.sender = sender;
        sent.number = number;
        if (send(box, sent)) sem_post(&doorbell);
        if (number % 16 == 0) std::this_thread::yield();
      }
    });
  }

  std::array<int, senders> expected{};
  for (std::size_t received = 0; received < letters.size();) {
    ASSERT_TRUE(!box.begin_sleep() || sem_timedwait(&doorbell, &give_up) == 0);
    box.end_sleep();
    detail::intrusive_list<detail::continuation> mail;
    received += box.collect(mail);
    while (!mail.empty()) {
      const auto& opened = static_cast<letter&>(mail.pop_front());
      ASSERT_EQ(opened.number, expected.at(opened.sender)++);
    }
  }
}

}  // namespace
}  // namespace pinshard::test
