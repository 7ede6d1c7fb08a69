// What is particular to the epoll driver: stale events, older kernels, and fair shares.
#include "driver_test.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <thread>

namespace pinshard::detail {
namespace {

/// For the calling thread alone, and for good.
void refuse_system_call(std::uint32_t call, std::uint32_t error_number) {
  std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error_number),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{.len = code.size(), .filter = code.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0UL, 0UL), 0);
}

class readiness_driver : public driver_test {
 protected:
  /// A wait that is ended by an event, even one that leads to nothing, is shorter.
  void expect_a_whole_sleep() {
    const time_point before = io->now();
    turn(2500us);
    EXPECT_GE(io->now() - before, 2500us);
  }
};

TEST_P(readiness_driver, goes_on_waiting_when_another_process_takes_the_connection_first) {
  tcp_listener listener;
  recorder accepting;
  io->accept(accepting, listener.socket.number(), false);
  turn(0ns);
  const descriptor first = listener.call();
  while (!io->has_work()) std::this_thread::yield();

  ASSERT_EQ(fcntl(listener.socket.number(), F_SETFL, 0), 0);
  const descriptor taken(accept(listener.socket.number(), nullptr, nullptr));
  turn(0ns);
  EXPECT_TRUE(accepting.busy());
  expect_a_whole_sleep();

  const descriptor second = listener.call();
  wait_until([&] { return !accepting.busy(); });
  EXPECT_EQ(accepting.results.size(), 1U);
  close_accepted(accepting);
}

TEST_P(readiness_driver, does_not_give_an_old_event_to_the_next_owner_of_the_number) {
  const socket_pair old;
  const socket_pair next;
  recorder request;
  io->poll(request, old.ours.number(), readiness::readable);
  turn(0ns);
  old.say("x");
  ASSERT_TRUE(io->has_work());
  ASSERT_EQ(dup2(next.ours.number(), old.ours.number()), old.ours.number());
  recorder receiving;
  io->receive(receiving, old.ours.number(), 1);
  turn(0ns);
  EXPECT_TRUE(request.busy());
  EXPECT_TRUE(receiving.busy());

  cancel_and_settle(request);
  next.say("y");
  wait_until([&] { return !receiving.busy(); });
  EXPECT_EQ(receiving.data(), "y");
}

TEST_P(readiness_driver, still_sleeps_and_cancels_after_a_watched_descriptor_was_closed) {
  socket_pair pair;
  // It keeps the watch alive, and without the number that cannot be removed.
  const descriptor duplicate(dup(pair.ours.number()));
  recorder request;
  io->poll(request, pair.ours.number(), readiness::readable);
  turn(0ns);
  pair.ours.close();
  cancel_and_settle(request);
  EXPECT_TRUE(request.results.empty());
  pair.say("x");
  turn(0ns);
  expect_a_whole_sleep();
}

TEST_P(readiness_driver, finds_a_file_ready_that_epoll_refuses_to_watch) {
  const descriptor file(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  recorder request;
  io->poll(request, file.number(), readiness::readable);
  wait_until([&] { return !request.busy(); });
  ASSERT_EQ(request.results.size(), 1U);
  EXPECT_GT(request.results[0], 0);
}

TEST_P(readiness_driver, fails_an_operation_that_the_kernel_has_no_room_to_watch) {
  std::jthread([this] {
    refuse_system_call(SYS_epoll_ctl, ENOSPC);
    const socket_pair pair;
    recorder request;
    io->receive(request, pair.ours.number(), 1);
    wait_until([&] { return !request.busy(); });
    EXPECT_EQ(request.results, std::vector{-ENOSPC});
  }).join();
}

TEST_P(readiness_driver, sleeps_and_wakes_without_epoll_pwait2) {
  for (const std::uint32_t refusal : {std::uint32_t{ENOSYS}, std::uint32_t{EPERM}}) {
    open({});
    std::jthread([&] {
      refuse_system_call(SYS_epoll_pwait2, refusal);
      expect_a_whole_sleep();
      const socket_pair pair;
      recorder request;
      io->receive(request, pair.ours.number(), 1);
      const std::jthread speaker([&] { pair.say("x"); });
      turn(1h);
      EXPECT_EQ(request.data(), "x");
      io->wake();
      turn(1h);
    }).join();
  }
}

TEST_P(readiness_driver, serves_every_socket_before_it_serves_any_a_third_time) {
  const std::vector<socket_pair> pairs(300);
  std::deque<recorder> requests(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    io->receive(requests[i], pairs[i].ours.number(), plenty);
  }
  const auto unserved = [](const recorder& each) { return each.pieces.empty(); };
  for (int round = 0; round < 100 && std::ranges::any_of(requests, unserved); ++round) {
    for (const socket_pair& pair : pairs) pair.say("x");
    turn(0ns);
  }
  for (const recorder& each : requests) {
    EXPECT_TRUE(each.pieces.size() == 1 || each.pieces.size() == 2) << each.pieces.size();
  }
  for (recorder& each : requests) cancel_and_settle(each);
}

TEST_P(readiness_driver, takes_a_flood_in_shares_and_needs_no_new_data_to_go_on) {
  const socket_pair pair;
  const std::string flood(150'000, 'x');
  pair.say(flood);
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  turn(0ns);
  EXPECT_LT(request.data().size(), flood.size());
  wait_until([&] { return request.data() == flood; });
  cancel_and_settle(request);
}

TEST_P(readiness_driver, takes_a_long_backlog_in_shares_and_can_be_cancelled_between_them) {
  tcp_listener listener;
  std::vector<descriptor> clients(400);
  for (descriptor& client : clients) client = listener.call();
  recorder accepting;
  io->accept(accepting, listener.socket.number(), true);
  turn(0ns);
  const std::size_t share = accepting.results.size();
  EXPECT_LT(share, clients.size());
  cancel_and_settle(accepting);
  EXPECT_EQ(accepting.results.size(), share);

  io->accept(accepting, listener.socket.number(), true);
  wait_until([&] { return accepting.results.size() == clients.size(); });
  cancel_and_settle(accepting);
  close_accepted(accepting);
}

INSTANTIATE_TEST_SUITE_P(epoll, a_driver, testing::Values(epoll_variant),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(epoll, readiness_driver, testing::Values(epoll_variant),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace pinshard::detail
