// The channel, and the ring buffer that holds its values.
#include "../support/task_test.hpp"

#include <pinshard/sched/channel.hpp>

#include <limits>
#include <memory>
#include <string>

namespace pinshard::test {
namespace {

using boxed = std::unique_ptr<int>;

TEST(a_ring_buffer, keeps_its_order_when_it_grows_while_wrapped_round) {
  detail::ring_buffer<boxed> queue;
  int pushed = 0;
  int popped = 0;
  while (pushed < 300) {
    for (int i = 0; i < 3; ++i) queue.push_back(std::make_unique<int>(pushed++));
    for (int i = 0; i < 2; ++i) ASSERT_EQ(*queue.pop_front(), popped++);
  }
  EXPECT_EQ(queue.size(), 100U);
}

TEST(a_ring_buffer, destroys_each_value_once) {
  int alive = 0;
  {
    detail::ring_buffer<tracer> queue;
    for (int i = 0; i < 20; ++i) queue.push_back(tracer(alive));
    queue.pop_front();
    EXPECT_EQ(alive, 19);
  }
  EXPECT_EQ(alive, 0);
}

TASK_TEST(a_channel, carries_move_only_values_in_order_at_any_capacity) {
  for (const std::size_t capacity : {0UZ, 1UZ, 7UZ, std::numeric_limits<std::size_t>::max()}) {
    channel<boxed> line(capacity);
    int received = 0;
    co_await together(
        [&]() -> task<> {
          for (int i = 0; i < 1000; ++i) {
            co_await line.send(std::make_unique<int>(i)).or_fail();
            EXPECT_LE(line.size(), line.capacity());
          }
          line.close();
        },
        [&]() -> task<> {
          while (result<boxed> next = co_await line.receive()) EXPECT_EQ(**next, received++);
        })
        .or_fail();
    EXPECT_EQ(received, 1000);
  }
}

TASK_TEST(a_channel, serves_waiting_senders_in_order_and_before_a_newcomer) {
  for (const std::size_t capacity : {0UZ, 1UZ}) {
    channel<int> line(capacity);
    co_await with_group([&](task_group& all) {
      for (const int value : {1, 2, 3}) all.spawn([&, value] { return line.send(value); });
      all.spawn([&] {
        EXPECT_EQ(line.size(), capacity);
        EXPECT_EQ(*line.try_receive(), 1);
        EXPECT_EQ(line.try_send(9).error(), errc::would_block);
        EXPECT_EQ(*line.try_receive(), 2);
        EXPECT_EQ(*line.try_receive(), 3);
        EXPECT_EQ(line.try_receive().error(), errc::would_block);
      });
    }).or_fail();
  }
}

TASK_TEST(a_channel, serves_waiting_receivers_in_order_and_fails_the_rest_when_it_closes) {
  channel<int> line(0);
  co_await together([&]() -> task<> { EXPECT_EQ(co_await line.receive().or_fail(), 1); },
                    [&]() -> task<> { EXPECT_EQ(co_await line.receive().or_fail(), 2); },
                    [&]() -> task<> { EXPECT_EQ((co_await line.receive()).error(), errc::closed); },
                    [&] {
                      for (const int value : {1, 2}) EXPECT_TRUE(line.try_send(value));
                      line.close();
                    })
      .or_fail();
}

TASK_TEST(a_closed_channel, fails_its_senders_and_gives_out_what_was_queued) {
  channel<std::string> line(1);
  co_await line.send("queued").or_fail();
  co_await together(
      [&]() -> task<> { EXPECT_EQ((co_await line.send("waiting")).error(), errc::closed); },
      [&] { line.close(); })
      .or_fail();
  EXPECT_EQ(co_await line.receive().or_fail(), "queued");
  EXPECT_EQ((co_await line.send("late")).error(), errc::closed);
  EXPECT_EQ((co_await line.receive()).error(), errc::closed);
  EXPECT_EQ(line.try_receive().error(), errc::closed);
}

TEST(a_channel, leaves_the_value_with_the_caller_when_try_send_fails) {
  channel<boxed> line(0);
  boxed value = std::make_unique<int>(7);
  // NOLINTBEGIN(bugprone-use-after-move): that nothing was moved is the point
  EXPECT_EQ(line.try_send(std::move(value)).error(), errc::would_block);
  line.close();
  EXPECT_EQ(line.try_send(std::move(value)).error(), errc::closed);
  EXPECT_NE(value, nullptr);
  // NOLINTEND(bugprone-use-after-move)
}

TASK_TEST(a_channel, is_unchanged_by_a_cancelled_send_or_receive) {
  channel<int> line(1);
  EXPECT_EQ((co_await cancel_once_waiting(line.receive())).error(), errc::cancelled);
  co_await line.send(1).or_fail();
  EXPECT_EQ((co_await cancel_once_waiting(line.send(2))).error(), errc::cancelled);
  EXPECT_EQ(*line.try_receive(), 1);
  EXPECT_FALSE(line.try_receive());
}

TASK_TEST(a_channel, lets_a_hand_over_beat_cancellation_on_both_sides) {
  channel<int> in(0);
  channel<int> out(0);
  co_await with_group([&](task_group& all) {
    all.spawn([&]() -> task<> { EXPECT_EQ((co_await in.receive()).value_or(0), 1); });
    all.spawn([&]() -> task<> { EXPECT_TRUE(co_await out.send(2)); });
    all.spawn([&] {
      EXPECT_TRUE(in.try_send(1));
      EXPECT_EQ(*out.try_receive(), 2);
      all.cancel();
    });
  }).or_fail();
}

TEST(a_channel, aborts_when_it_is_used_off_its_shard_or_destroyed_under_a_waiter) {
  const auto off_shard = []() -> task<> {
    channel<int> line(1);
    co_await line.send(1).or_fail();
    (void)co_await call_on(1, [&] { return line.receive(); });
  };
  const auto destroy_awaited = []() -> task<> {
    auto line = std::make_unique<channel<int>>(0);
    (void)co_await together([&] { return line->send(1); }, [&] { line.reset(); });
  };
  EXPECT_DEATH(run_task(off_shard), "a channel was used off its shard");
  EXPECT_DEATH(run_task(destroy_awaited), "a channel was destroyed while a task was waiting");
}

}  // namespace
}  // namespace pinshard::test
