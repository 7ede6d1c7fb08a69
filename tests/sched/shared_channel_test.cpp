// Channels between shards, jobs and plain threads.
#include "../support/job_test.hpp"

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/shared_channel.hpp>

#include <gmock/gmock.h>

#include <numeric>

namespace pinshard::test {
namespace {

/// Moves slowly on a plain thread, and checks that its channel is still there afterwards.
struct dawdler {
  explicit dawdler(const std::atomic<bool>& gone) : channel_gone(&gone) {}
  dawdler(dawdler&& other) noexcept : channel_gone(other.channel_gone) {
    if (detail::shard::current_or_null() != nullptr) return;
    std::this_thread::sleep_for(20ms);
    EXPECT_FALSE(*channel_gone);
  }

  const std::atomic<bool>* channel_gone;
};

}  // namespace
}  // namespace pinshard::test

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::test::dawdler> = true;

namespace pinshard::test {
namespace {

using testing::ElementsAre;

job<> produce(shared_channel<int> out, int first, int count) {
  for (int number = first; number != first + count; ++number) co_await out.send(number).or_fail();
}

TASK_TEST(a_shared_channel, keeps_the_order_and_never_holds_more_than_its_capacity) {
  for (const std::size_t capacity : {0U, 1U, 64U}) {
    const shared_channel<int> numbers(capacity);
    const auto consume = [&]() -> task<> {
      for (int expected = 0; expected != 3000; ++expected) {
        EXPECT_EQ(*co_await numbers.receive(), expected);
        EXPECT_LE(numbers.size(), capacity);
      }
    };
    co_await together([&] { return produce(numbers, 0, 3000); },
                      [&] { return call_on(1, consume); })
        .or_fail();
  }
}

TASK_TEST(a_full_shared_channel, makes_a_send_wait_and_refuses_a_try_without_taking_the_value) {
  const shared_channel<std::unique_ptr<int>> boxes(1);
  EXPECT_TRUE(boxes.try_send(std::make_unique<int>(1)));
  auto kept = std::make_unique<int>(2);
  EXPECT_EQ(boxes.try_send(std::move(kept)).error(), errc::would_block);
  EXPECT_NE(kept, nullptr);  // NOLINT(bugprone-use-after-move): that is the promise
  EXPECT_EQ((co_await cancel_once_waiting(boxes.send(std::make_unique<int>(3)))).error(),
            errc::cancelled);
  EXPECT_EQ(**boxes.try_receive(), 1);
  EXPECT_EQ(boxes.try_receive().error(), errc::would_block);
}

TASK_TEST(closing_a_shared_channel, fails_its_senders_and_lets_its_receivers_drain_it) {
  const shared_channel<int> full(1);
  const shared_channel<int> empty(1);
  co_await full.send(7).or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await full.send(8)).error(), errc::closed); },
      [&]() -> task<> { EXPECT_EQ((co_await empty.receive()).error(), errc::closed); },
      [&] { return call_on(1, [&] { full.close(), empty.close(); }); })
      .or_fail();
  EXPECT_EQ(*co_await full.receive(), 7);
  EXPECT_EQ((co_await full.receive()).error(), errc::closed);
}

TASK_TEST(a_shared_channel, sends_and_receives_many_at_a_time) {
  const shared_channel<int> numbers(4);
  std::vector<int> all(10);
  std::iota(all.begin(), all.end(), 0);
  const auto consume = [&]() -> task<> {
    EXPECT_THAT(*co_await numbers.receive_many(3), ElementsAre(0, 1, 2));
    for (int next = 3; next != 10;) {
      for (const int got : co_await numbers.receive_many(100).or_fail()) EXPECT_EQ(got, next++);
    }
  };
  co_await together([&] { return numbers.send_many(all); }, consume).or_fail();
}

TASK_TEST(a_shared_channel, takes_values_from_a_plain_thread) {
  const shared_channel<int> numbers(2);
  const std::jthread feeder([numbers] {
    for (int number = 0; number != 500; ++number) {
      EXPECT_TRUE(block_until(
          [&, sent = false]() mutable { return sent = sent || numbers.try_send(number); }));
    }
  });
  for (int expected = 0; expected != 500; ++expected)
    EXPECT_EQ(*co_await numbers.receive(), expected);
}

TASK_TEST(a_shared_channel, outlives_the_call_that_wakes_the_owner_of_its_last_handle) {
  std::atomic<bool> gone = false;
  auto only = std::make_unique<shared_channel<dawdler>>(0);
  const std::jthread taker([&borrowed = *only] {
    while (!borrowed.try_receive()) std::this_thread::yield();
  });
  co_await only->send(dawdler(gone)).or_fail();
  only.reset();
  gone = true;
}

TASK_TEST(a_shared_channel, moves_many_values_though_the_handles_that_were_asked_are_gone) {
  std::optional<shared_channel<int>> handle(std::in_place, 4);
  task<> sending = handle->send_many({1, 2, 3});
  task<std::vector<int>> receiving = handle->receive_many(4);
  handle = shared_channel<int>(1);
  handle->close();
  co_await std::move(sending).or_fail();
  EXPECT_EQ(co_await std::move(receiving).or_fail(), (std::vector{1, 2, 3}));
}

/// Gives up on each wait almost at once, and tries again.
job<> produce_impatiently(shared_channel<int> out, int first, int count) {
  for (int number = first; number != first + count;) {
    if (co_await within(random_bits() % 20 * 1us, out.send(number))) ++number;
    co_await checkpoint();
  }
}

TEST(a_shared_channel, loses_and_repeats_nothing_when_waits_are_cancelled_all_the_time) {
  constexpr int shards = 4;
  constexpr int each = 1000;
  std::vector<std::atomic<int>> arrivals(std::size_t{shards} * each);
  std::atomic<int> timeouts = 0;
  const shared_channel<int> numbers(1);
  const auto consume = [&]() -> task<> {
    for (;;) {
      const result<int> got = co_await within(random_bits() % 20 * 1us, numbers.receive());
      if (got) {
        ++arrivals[static_cast<std::size_t>(*got)];
      } else if (got.error() == errc::timed_out) {
        ++timeouts;
      } else {
        co_return;
      }
    }
  };
  const auto produce_all = [&]() -> task<> {
    co_await on_every_shard([&] {
      return produce_impatiently(numbers, static_cast<int>(this_shard()) * each, each);
    }).or_fail();
    numbers.close();
  };
  run_task([&] { return together([&] { return on_every_shard(consume); }, produce_all); },
           {.shards = shards});
  EXPECT_TRUE(std::ranges::all_of(arrivals, [](const auto& count) { return count == 1; }));
  EXPECT_GT(timeouts, 0);
}

TASK_TEST(a_shared_channel, sends_many_bools) {
  const shared_channel<bool> flags(4);
  co_await flags.send_many({true, false, true}).or_fail();
  EXPECT_THAT(*co_await flags.receive_many(4), ElementsAre(true, false, true));
}

}  // namespace
}  // namespace pinshard::test
