// What is particular to the io_uring driver, with each of its features on and off.
#include "driver_test.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <atomic>
#include <deque>
#include <sstream>
#include <thread>

namespace pinshard::detail {
namespace {

bool kernel_is_at_least(std::pair<int, int> wanted) {
  utsname system{};
  uname(&system);
  std::pair<int, int> version;
  char dot = 0;
  std::istringstream(system.release) >> version.first >> dot >> version.second;
  return version >= wanted;
}

class a_ring : public driver_test {};

TEST_P(a_ring, stops_a_receive_at_its_cap_exactly_when_the_feature_is_there) {
  const socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), driver::exact_receive + 1);
  pair.say(std::string(driver::exact_receive + 2, 'x'));
  wait_until([&] { return !request.pieces.empty(); });
  if (GetParam().options.features.receive_cap && kernel_is_at_least({6, 17})) {
    EXPECT_FALSE(request.busy());
  } else if (!GetParam().options.features.receive_cap) {
    EXPECT_TRUE(request.busy());
  }
  cancel_and_settle(request);
}

TEST_P(a_ring, serves_everyone_from_one_buffer_even_if_all_data_is_kept) {
  open({.receive_buffers = 1});
  const std::vector<socket_pair> pairs(50);
  std::deque<recorder> requests(pairs.size());
  const auto message = [](std::size_t i) { return std::string(30'000, static_cast<char>(i)); };
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].say(message(i));
  wait_until([&] {
    bool all = true;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      all = keep_receiving(requests[i], pairs[i], 30'000) && all;
    }
    return all;
  });
  EXPECT_GT(tally[shard_counter::receive_shortages], 0U);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_EQ(requests[i].data(), message(i));
    EXPECT_TRUE(requests[i].results.empty());
    cancel_and_settle(requests[i]);
  }
}

// On two cores, about one in some thousands leaves the kernel's flag up with no work behind it.
TEST_P(a_ring, comes_to_rest_after_a_wake_up_that_races_with_an_entry) {
  constexpr int rounds = 20'000;
  std::atomic<int> asked = 0;
  std::atomic<int> done = 0;
  const std::jthread waker([&, busy_cpu = sched_getcpu()] {
    cpu_set_t others;
    sched_getaffinity(0, sizeof others, &others);
    CPU_CLR(static_cast<unsigned>(busy_cpu), &others);
    sched_setaffinity(0, sizeof others, &others);  // which fails if there are none
    for (int round = 1; round <= rounds; ++round) {
      for (int looks = 1; asked != round; ++looks) {
        if (looks % 100'000 == 0) asked.wait(round - 1);
      }
      io->wake();
      done = round;
    }
  });
  int restless = 0;
  for (int round = 1; round <= rounds; ++round) {
    asked = round;
    asked.notify_one();
    for (int turns = 1; done != round; ++turns) {
      turn(0ns);
      if (turns % 1000 == 0) std::this_thread::yield();
    }
    for (int turns = 0; turns != 5; ++turns) turn(0ns);
    if (io->has_work()) ++restless;
  }
  EXPECT_EQ(restless, 0);
}

TEST_P(a_ring, submits_a_whole_turn_in_one_entry) {
  const std::vector<socket_pair> pairs(100);
  std::deque<recorder> sends(pairs.size());
  buffer_queue data;
  data.push(buffer("hello"));
  const std::uint64_t before = tally[shard_counter::kernel_entries];
  for (std::size_t i = 0; i < pairs.size(); ++i) io->send(sends[i], pairs[i].ours.number(), data);
  turn(0ns);
  EXPECT_EQ(tally[shard_counter::kernel_entries] - before, 1U);
  EXPECT_EQ(tally[shard_counter::bytes_sent], 500U);
}

TEST_P(a_ring, holds_a_busy_socket_directly_until_it_is_told_to_forget_it) {
  const bool goes_direct =
      GetParam().options.features.direct_descriptors && kernel_is_at_least({6, 14});
  buffer_queue data;
  data.push(buffer("x"));
  recorder request;
  // Each round uses the descriptor's number, the slot and the request of the one before.
  for (int round = 0; round < 3; ++round) {
    socket_pair pair;
    for (int i = 0; i < 20; ++i) {
      io->send(request, pair.ours.number(), data);
      wait_until([&] { return !request.busy(); });
    }
    EXPECT_EQ(pair.hear(20), std::string(20, 'x'));
    pair.ours.close();
    EXPECT_EQ(pair.has_ended(), !goes_direct);
    io->forget_socket(request);
    wait_until([&] { return pair.has_ended(); });
  }
}

INSTANTIATE_TEST_SUITE_P(io_uring, a_driver, testing::ValuesIn(uring_variants),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(io_uring, a_ring, testing::ValuesIn(uring_variants),
                         testing::PrintToStringParamName());

TEST(io_uring_options, out_of_range_are_refused) {
  shard_counters tally;
  EXPECT_TRUE(make_uring_driver({.ring_entries = 4}, tally).error() == errc::invalid_argument);
  EXPECT_TRUE(make_uring_driver({.receive_buffers = 0}, tally).error() == errc::invalid_argument);
}

}  // namespace
}  // namespace pinshard::detail
