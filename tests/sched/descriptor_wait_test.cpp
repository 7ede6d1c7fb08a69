// Waiting for descriptors that the library does not own.
#include "../support/task_test.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/descriptor_wait.hpp>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace pinshard::test {
namespace {

struct socket_pair {
  socket_pair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    ours = detail::descriptor(ends[0]);
    theirs = detail::descriptor(ends[1]);
  }

  detail::descriptor ours;
  detail::descriptor theirs;
};

void fill(const detail::descriptor& end) {
  const std::array<char, 4096> block{};
  while (write(end.number(), block.data(), block.size()) > 0) continue;
}

void drain(const detail::descriptor& end) {
  std::array<char, 4096> block{};
  while (read(end.number(), block.data(), block.size()) > 0) continue;
}

TASK_TEST(a_full_socket, is_not_writable_just_because_its_peer_has_stopped_sending) {
  const socket_pair pair;
  fill(pair.ours);
  shutdown(pair.theirs.number(), SHUT_WR);
  EXPECT_EQ((co_await within(5ms, writable(pair.ours.number()))).error(), errc::timed_out);
  const auto make_room = [&]() -> task<> {
    co_await sleep_for(2ms).or_fail();
    drain(pair.theirs);
  };
  co_await together([&] { return writable(pair.ours.number()); }, make_room).or_fail();
}

TASK_TEST(a_descriptor, is_readable_for_as_long_as_there_is_something_to_read) {
  const socket_pair pair;
  fill(pair.theirs);
  for (int i = 0; i < 3; ++i) co_await readable(pair.ours.number()).or_fail();
  drain(pair.ours);
  EXPECT_EQ((co_await within(1ms, readable(pair.ours.number()))).error(), errc::timed_out);
}

TASK_TEST(a_descriptor, wakes_its_reader_and_its_writer_separately) {
  const socket_pair pair;
  fill(pair.ours);
  bool may_read = false;
  bool may_write = false;
  co_await together(
      [&]() -> task<> {
        co_await readable(pair.ours.number()).or_fail();
        EXPECT_TRUE(may_read);
      },
      [&]() -> task<> {
        co_await writable(pair.ours.number()).or_fail();
        EXPECT_TRUE(may_write);
        for (int i = 0; i < 3; ++i) co_await yield().or_fail();
        may_read = true;
        fill(pair.theirs);
      },
      [&]() -> task<> {
        for (int i = 0; i < 3; ++i) co_await yield().or_fail();
        may_write = true;
        drain(pair.theirs);
      })
      .or_fail();
}

TASK_TEST(a_descriptor, counts_as_ready_when_the_other_end_of_its_pipe_has_gone) {
  for (const bool reads : {true, false}) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
    const detail::descriptor ours(ends[reads ? 0 : 1]);
    detail::descriptor theirs(ends[reads ? 1 : 0]);
    if (!reads) fill(ours);
    co_await together([&] { return reads ? readable(ours.number()) : writable(ours.number()); },
                      [&]() -> task<> {
                        co_await yield().or_fail();
                        theirs.close();
                      })
        .or_fail();
  }
}

TASK_TEST(a_descriptor, that_is_not_open_is_an_error) {
  const error failure = (co_await readable(-1)).error();
  EXPECT_EQ(failure, std::errc::bad_file_descriptor);
  EXPECT_EQ(failure.message(), "waiting for a descriptor: Bad file descriptor");
}

TASK_TEST(a_descriptor, really_closes_right_after_a_cancelled_wait) {
  socket_pair pair;
  EXPECT_EQ((co_await within(1ms, readable(pair.ours.number()))).error(), errc::timed_out);
  EXPECT_EQ((co_await cancel_once_waiting(readable(pair.ours.number()))).error(), errc::cancelled);
  pair.ours.close();
  char ignored = 0;
  EXPECT_EQ(read(pair.theirs.number(), &ignored, 1), 0);
}

TASK_TEST(a_descriptor, that_is_ready_beats_cancellation) {
  const socket_pair pair;
  EXPECT_TRUE(co_await cancel_once_waiting(writable(pair.ours.number())));
}

}  // namespace
}  // namespace pinshard::test
