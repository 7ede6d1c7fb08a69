// What every driver promises, on real sockets, with each feature of io_uring on and off.
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/reactor/detail/driver.hpp>

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <functional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace pinshard::detail {
namespace {

struct recorder final : operation {
  void on_result(int value) noexcept override { results.push_back(value); }
  void on_data(buffer piece) noexcept override { pieces.push_back(std::move(piece)); }
  void on_settled() noexcept override { ++times_settled; }

  [[nodiscard]] std::string data() const {
    std::string joined;
    for (const buffer& piece : pieces) joined += piece.text();
    return joined;
  }

  std::vector<int> results;
  std::vector<buffer> pieces;
  int times_settled = 0;
};

struct socket_pair {
  socket_pair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    ours = descriptor(ends[0]);
    theirs = descriptor(ends[1]);
  }
  void say(std::string_view text) const {
    EXPECT_EQ(write(theirs.number(), text.data(), text.size()), std::ssize(text));
  }
  [[nodiscard]] std::string hear(std::size_t size) const {
    std::string heard(size, '\0');
    EXPECT_EQ(recv(theirs.number(), heard.data(), size, MSG_WAITALL), std::ssize(heard));
    return heard;
  }

  descriptor ours;
  descriptor theirs;
};

struct variant {
  const char* name;
  uring_features features;
};

void PrintTo(const variant& shown, std::ostream* out) {
  *out << shown.name;
}

bool kernel_is_at_least(std::pair<int, int> wanted) {
  utsname system{};
  uname(&system);
  std::pair<int, int> version;
  char dot = 0;
  std::istringstream(system.release) >> version.first >> dot >> version.second;
  return version >= wanted;
}

class a_driver : public testing::TestWithParam<variant> {
 protected:
  void SetUp() override { open({}); }
  void TearDown() override { io->finish(); }

  void open(driver_options options) {
    options.features = GetParam().features;
    io = make_uring_driver(options, tally).value();
  }

  void turn(duration timeout) const {
    io->wait(timeout);
    io->deliver();
  }

  void wait_until(const std::function<bool()>& holds) {
    const time_point give_up = io->now() + 60s;
    while (!holds()) {
      ASSERT_LT(io->now(), give_up);
      turn(1s);
    }
  }

  void cancel_and_settle(recorder& request) {
    io->cancel(request);
    wait_until([&] { return !request.busy(); });
  }

  /// Submits again whenever the receive has settled, as an owner must.
  bool keep_receiving(recorder& request, const socket_pair& pair, std::size_t size) {
    if (!request.busy()) io->receive(request, pair.ours.number(), 1U << 20U);
    return request.data().size() == size;
  }

  counters tally;
  std::unique_ptr<driver> io;
};

TEST_P(a_driver, sleeps_for_its_timeout_and_no_less) {
  const time_point before = io->now();
  turn(20ms);
  EXPECT_GE(io->now() - before, 20ms);
  EXPECT_FALSE(io->has_work());
}

TEST_P(a_driver, is_woken_from_another_thread_before_or_during_its_sleep) {
  for (int round = 0; round < 200; ++round) {
    const std::jthread waker([this] { io->wake(); });
    const time_point before = io->now();
    turn(60s);
    ASSERT_LT(io->now() - before, 60s);
  }
}

TEST_P(a_driver, receives_many_times_for_one_submission_and_then_sees_the_end) {
  socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), 1000);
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

TEST_P(a_driver, says_that_it_has_work_without_entering_the_kernel) {
  const socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), 1000);
  turn(0ns);
  EXPECT_FALSE(io->has_work());
  pair.say("x");
  EXPECT_TRUE(io->has_work());
  cancel_and_settle(request);
}

TEST_P(a_driver, stops_a_receive_at_its_cap_exactly_when_the_feature_is_there) {
  const socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), 2);
  pair.say("abc");
  wait_until([&] { return !request.pieces.empty(); });
  if (GetParam().features.receive_cap && kernel_is_at_least({6, 17})) {
    EXPECT_FALSE(request.busy());
  } else if (!GetParam().features.receive_cap) {
    EXPECT_TRUE(request.busy());
  }
  cancel_and_settle(request);
}

TEST_P(a_driver, loses_no_byte_when_a_cancel_races_the_data) {
  const socket_pair pair;
  recorder request;
  std::string sent;
  for (int round = 0; round < 300; ++round) {
    io->receive(request, pair.ours.number(), 1000);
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

TEST_P(a_driver, serves_everyone_from_one_buffer_even_if_all_data_is_kept) {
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
  EXPECT_GT(tally[counter::receive_shortages], 0U);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_EQ(requests[i].data(), message(i));
    EXPECT_TRUE(requests[i].results.empty());
    cancel_and_settle(requests[i]);
  }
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
    io->receive(receives[i], pairs[i].ours.number(), 1000);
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

TEST_P(a_driver, submits_a_whole_turn_in_one_entry) {
  const std::vector<socket_pair> pairs(100);
  std::deque<recorder> sends(pairs.size());
  buffer_queue data;
  data.push(buffer("hello"));
  const std::uint64_t before = tally[counter::kernel_entries];
  for (std::size_t i = 0; i < pairs.size(); ++i) io->send(sends[i], pairs[i].ours.number(), data);
  turn(0ns);
  EXPECT_EQ(tally[counter::kernel_entries] - before, 1U);
  EXPECT_EQ(tally[counter::bytes_sent], 500U);
}

TEST_P(a_driver, holds_a_busy_socket_directly_until_it_is_told_to_forget_it) {
  const bool goes_direct = GetParam().features.direct_descriptors && kernel_is_at_least({6, 14});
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
    char ignored = 0;
    const auto ended = [&] { return recv(pair.theirs.number(), &ignored, 1, MSG_DONTWAIT) == 0; };
    pair.ours.close();
    EXPECT_EQ(ended(), !goes_direct);
    io->forget_socket(request);
    wait_until(ended);
  }
}

TEST_P(a_driver, reports_a_send_to_a_closed_peer_without_a_signal) {
  socket_pair pair;
  pair.theirs.close();
  recorder request;
  buffer_queue data;
  data.push(buffer("hello"));
  io->send(request, pair.ours.number(), data);
  wait_until([&] { return !request.busy(); });
  EXPECT_EQ(request.results, std::vector{-EPIPE});
}

TEST_P(a_driver, accepts_one_connection_or_all_that_come) {
  const descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* raw = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  ASSERT_EQ(bind(listener.number(), raw, size), 0);
  ASSERT_EQ(listen(listener.number(), 16), 0);
  ASSERT_EQ(getsockname(listener.number(), raw, &size), 0);

  std::vector<descriptor> clients;
  recorder connecting;
  for (int i = 0; i < 5; ++i) {
    clients.emplace_back(socket(AF_INET, SOCK_STREAM, 0));
    io->connect(connecting, clients.back().number(), std::as_bytes(std::span(&local, 1)));
    wait_until([&] { return !connecting.busy(); });
  }
  EXPECT_EQ(connecting.results, std::vector<int>(5, 0));

  recorder accepting;
  io->accept(accepting, listener.number(), false);
  wait_until([&] { return !accepting.busy(); });
  EXPECT_EQ(accepting.results.size(), 1U);
  io->accept(accepting, listener.number(), true);
  wait_until([&] { return accepting.results.size() == 5; });
  EXPECT_TRUE(accepting.busy());
  cancel_and_settle(accepting);
  for (const int accepted : accepting.results) EXPECT_EQ(close(accepted), 0);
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

INSTANTIATE_TEST_SUITE_P(
    io_uring, a_driver,
    testing::Values(variant{"tuned", {}}, variant{"no_registered_ring", {.registered_ring = false}},
                    variant{"no_receive_cap", {.receive_cap = false}},
                    variant{"no_direct_descriptors", {.direct_descriptors = false}},
                    variant{"with_iowait", {.no_iowait = false}}),
    testing::PrintToStringParamName());

TEST(driver_options, out_of_range_are_refused) {
  counters tally;
  EXPECT_TRUE(make_uring_driver({.ring_entries = 4}, tally).error() == errc::invalid_argument);
  EXPECT_TRUE(make_uring_driver({.receive_buffers = 0}, tally).error() == errc::invalid_argument);
}

}  // namespace
}  // namespace pinshard::detail
