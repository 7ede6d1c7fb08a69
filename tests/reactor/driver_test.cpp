// What every driver promises: epoll, io_uring with each feature on and off, and the simulated one.
#include "driver_test.hpp"

#include <deque>
#include <thread>

namespace pinshard::detail {
namespace {

TEST_P(a_driver, sleeps_for_its_timeout_and_no_less) {
  const time_point before = io->now();
  turn(20ms);
  EXPECT_GE(io->now() - before, 20ms);
  EXPECT_FALSE(io->has_work());
}

TEST_P(a_driver, is_woken_from_another_thread_before_or_during_its_sleep) {
  for (int round = 0; round < 200; ++round) {
    const std::jthread waker = bed->on_another_thread([this] { io->wake(); });
    const time_point before = io->now();
    turn(60s);
    ASSERT_LT(io->now() - before, 60s);
  }
}

TEST_P(a_driver, receives_many_times_for_one_submission_and_then_sees_the_end) {
  socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  for (std::size_t count = 1; count <= 10; ++count) {
    pair.say("x");
    wait_until([&] { return request.pieces.size() == count; });
  }
  EXPECT_EQ(request.times_settled, 0);
  pair.theirs.close();
  wait_until([&] { return !request.busy(); });
  EXPECT_EQ(request.results, std::vector{0});
  EXPECT_EQ(request.times_settled, 1);
}

TEST_P(a_driver, says_whether_it_has_work_without_a_wait) {
  const socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  turn(0ns);
  EXPECT_FALSE(io->has_work());
  pair.say("x");
  EXPECT_TRUE(io->has_work());
  cancel_and_settle(request);
}

TEST_P(a_driver, loses_no_byte_when_a_cancel_races_the_data) {
  const socket_pair pair;
  recorder request;
  std::string sent;
  for (int round = 0; round < 300; ++round) {
    io->receive(request, pair.ours.number(), plenty);
    if (round % 2 == 0) turn(0ns);
    if (round % 3 == 0) io->cancel(request);
    sent += std::to_string(round);
    pair.say(std::to_string(round));
    cancel_and_settle(request);
    ASSERT_EQ(request.times_settled, round + 1);
  }
  wait_until([&] { return keep_receiving(request, pair, sent.size()); });
  EXPECT_EQ(request.data(), sent);
  EXPECT_TRUE(request.results.empty());
  cancel_and_settle(request);
}

TEST_P(a_driver, completes_and_cancels_far_more_operations_than_the_ring_holds) {
  open({.ring_entries = 8});
  const std::vector<socket_pair> pairs(400);
  std::deque<recorder> sends(pairs.size());
  std::deque<recorder> receives(pairs.size());
  buffer_queue two_pieces;
  two_pieces.push(buffer("head"));
  two_pieces.push(buffer(std::string(2000, 'x')));
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    io->receive(receives[i], pairs[i].ours.number(), plenty);
    io->send(sends[i], pairs[i].ours.number(), two_pieces);
  }
  for (recorder& each : receives) io->cancel(each);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    wait_until([&] { return !sends[i].busy() && !receives[i].busy(); });
    EXPECT_EQ(sends[i].results, std::vector{2004});
    EXPECT_EQ(pairs[i].hear(2004), "head" + std::string(2000, 'x'));
    EXPECT_EQ(receives[i].times_settled, 1);
  }
}

TEST_P(a_driver, reports_a_send_to_a_closed_peer_without_a_signal) {
  socket_pair pair;
  pair.theirs.close();
  recorder request;
  buffer_queue data;
  data.push(buffer("hello"));
  // Over TCP the first still succeeds, and only brings the reset.
  for (int round = 0; round < 2; ++round) {
    turn(1ms);
    io->send(request, pair.ours.number(), data);
    wait_until([&] { return !request.busy(); });
  }
  ASSERT_EQ(request.results.size(), 2U);
  EXPECT_EQ(request.results.back(), -EPIPE);
}

TEST_P(a_driver, accepts_one_connection_or_all_that_come) {
  const tcp_listener listener;
  std::vector<descriptor> clients;
  recorder connecting;
  for (int i = 0; i < 5; ++i) {
    clients.push_back(tcp_socket());
    io->connect(connecting, clients.back().number(), listener.address());
    wait_until([&] { return !connecting.busy(); });
  }
  EXPECT_EQ(connecting.results, std::vector<int>(5, 0));

  recorder accepting;
  io->accept(accepting, listener.socket.number(), false);
  wait_until([&] { return !accepting.busy(); });
  EXPECT_EQ(accepting.results.size(), 1U);
  io->accept(accepting, listener.socket.number(), true);
  wait_until([&] { return accepting.results.size() == 5; });
  EXPECT_TRUE(accepting.busy());
  cancel_and_settle(accepting);
  close_accepted(accepting);
}

TEST_P(a_driver, collects_input_although_every_wait_has_a_send) {
  const socket_pair pair;
  buffer_queue data;
  data.push(buffer("x"));
  recorder receiving;
  recorder sending;
  io->receive(receiving, pair.ours.number(), plenty);
  turn(0ns);
  for (std::size_t count = 1; count <= 4; ++count) {
    pair.say("y");
    for (int wait = 0; wait < 2; ++wait) {
      io->send(sending, pair.ours.number(), data);
      turn(0ns);
      EXPECT_FALSE(sending.busy());
    }
    EXPECT_EQ(receiving.data(), std::string(count, 'y'));
  }
  cancel_and_settle(receiving);
}

TEST_P(a_driver, takes_no_more_than_a_small_receive_asks_for) {
  const socket_pair pair;
  recorder request;
  pair.say("abc");
  io->receive(request, pair.ours.number(), 2);
  wait_until([&] { return !request.busy(); });
  EXPECT_EQ(request.data(), "ab");
}

TEST_P(a_driver, cancels_a_send_or_a_receive_and_leaves_the_other_waiting) {
  const socket_pair pair;
  buffer_queue data;
  data.push(buffer("x"));
  for (const bool cancels_the_send : {true, false}) {
    recorder sending;
    recorder receiving;
    pair.clog();
    io->send(sending, pair.ours.number(), data);
    io->receive(receiving, pair.ours.number(), 1);
    turn(0ns);
    cancel_and_settle(cancels_the_send ? sending : receiving);
    EXPECT_TRUE((cancels_the_send ? receiving : sending).busy());
    pair.unclog();
    if (cancels_the_send) pair.say("y");
    wait_until([&] { return !sending.busy() && !receiving.busy(); });
    if (!cancels_the_send && sending.results.empty()) {
      // A ring only says that there is room now.
      io->send(sending, pair.ours.number(), data);
      wait_until([&] { return !sending.busy(); });
    }
    EXPECT_EQ(sending.results, cancels_the_send ? std::vector<int>{} : std::vector{1});
    EXPECT_EQ(receiving.data(), cancels_the_send ? "y" : "");
  }
}

TEST_P(a_driver, holds_nothing_of_a_socket_once_its_operations_have_settled) {
  socket_pair pair;
  // As a child has between fork and exec.
  descriptor duplicate = bed->duplicate(pair.ours);
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  turn(0ns);
  cancel_and_settle(request);
  pair.ours.close();
  pair.say("x");
  EXPECT_FALSE(io->has_work());
  char left = 0;
  EXPECT_EQ(bed->receive_now(duplicate, {&left, 1}), 1);
  duplicate.close();
  EXPECT_TRUE(pair.has_ended());
}

TEST_P(a_driver, reports_a_refused_connect_and_no_result_for_a_cancelled_one) {
  tcp_listener listener(0);
  const descriptor fills_the_backlog = listener.call();
  recorder request;
  const descriptor unanswered = tcp_socket();
  io->connect(request, unanswered.number(), listener.address());
  turn(0ns);
  EXPECT_TRUE(request.busy());
  cancel_and_settle(request);

  listener.socket.close();
  const descriptor refused = tcp_socket();
  io->connect(request, refused.number(), listener.address());
  wait_until([&] { return !request.busy(); });
  EXPECT_EQ(request.results, std::vector{-ECONNREFUSED});
}

TEST_P(a_driver, waits_without_blocking_on_a_listener_in_either_mode) {
  tcp_listener listener;
  // The mode is shared with any process that has the listener, whichever driver that has.
  for (const bool blocking : {true, false, true}) {
    bed->set_blocking(listener.socket, blocking);
    recorder accepting;
    io->accept(accepting, listener.socket.number(), true);
    turn(0ns);
    const descriptor client = listener.call();
    wait_until([&] { return !accepting.results.empty(); });
    EXPECT_TRUE(accepting.busy());
    cancel_and_settle(accepting);
    EXPECT_EQ(accepting.results.size(), 1U);
    close_accepted(accepting);
  }
}

TEST_P(a_driver, takes_a_waiting_connection_for_an_accept_that_is_cancelled_at_once) {
  tcp_listener listener;
  const descriptor client = listener.call();
  recorder accepting;
  for (int i = 0; i < 2; ++i) {
    io->accept(accepting, listener.socket.number(), false);
    cancel_and_settle(accepting);
    EXPECT_EQ(accepting.results.size(), 1U);
  }
  close_accepted(accepting);
}

TEST_P(a_driver, answers_a_poll_once_and_only_for_the_readiness_that_was_asked_for) {
  const socket_pair pair;
  recorder reading;
  recorder writing;
  io->poll(reading, pair.ours.number(), readiness::readable);
  io->poll(writing, pair.ours.number(), readiness::writable);
  wait_until([&] { return !writing.busy(); });
  EXPECT_TRUE(reading.busy());
  pair.say("x");
  wait_until([&] { return !reading.busy(); });
  for (const recorder* each : {&reading, &writing}) {
    ASSERT_EQ(each->results.size(), 1U);
    EXPECT_GE(each->results[0], 0);
  }
}

TEST_P(a_driver, gives_no_result_for_a_cancelled_poll_and_an_error_for_a_bad_descriptor) {
  const socket_pair pair;
  recorder request;
  io->poll(request, pair.ours.number(), readiness::readable);
  cancel_and_settle(request);
  io->poll(request, -1, readiness::readable);
  wait_until([&] { return !request.busy(); });
  EXPECT_EQ(request.results, std::vector{-EBADF});
}

TEST_P(a_driver, aborts_if_an_operation_is_destroyed_while_the_kernel_holds_it) {
  const socket_pair pair;
  const auto abandon_a_receive = [&] {
    recorder request;
    io->receive(request, pair.ours.number(), 1);
  };
  EXPECT_DEATH(abandon_a_receive(), "destroyed while the kernel still held it");
}

}  // namespace
}  // namespace pinshard::detail
