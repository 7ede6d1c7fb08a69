// What the tests of the drivers share: sockets, and a driver of each kind.
#pragma once

#include "test_bed.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace pinshard::detail {

/// More than a driver takes exactly, so that a ring uses a multishot receive.
inline constexpr std::size_t plenty = 1U << 20U;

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
  socket_pair() : socket_pair(test_bed::current().connected_sockets()) {}
  explicit socket_pair(std::array<descriptor, 2> ends)
      : ours(std::move(ends[0])), theirs(std::move(ends[1])) {}

  void say(std::string_view text) const {
    EXPECT_EQ(bed->send_now(theirs, text), std::ssize(text));
  }
  /// Leaves no room for our end to send.
  void clog() const {
    const std::string block(4096, '\0');
    while (bed->send_now(ours, block) > 0) continue;
  }
  void unclog() const {
    std::array<char, 4096> block{};
    while (bed->receive_now(theirs, block) > 0) continue;
  }
  [[nodiscard]] bool has_ended() const {
    char ignored = 0;
    return bed->receive_now(theirs, {&ignored, 1}) == 0;
  }
  [[nodiscard]] std::string hear(std::size_t size) const {
    std::string heard(size, '\0');
    EXPECT_EQ(bed->receive_now(theirs, heard), std::ssize(heard));
    return heard;
  }

  test_bed* bed = &test_bed::current();
  descriptor ours;
  descriptor theirs;
};

inline descriptor tcp_socket() {
  return descriptor(os().socket(AF_INET, SOCK_STREAM, 0));
}

/// A socket that listens on loopback, in blocking mode.
struct tcp_listener {
  explicit tcp_listener(int backlog = 1024) {
    local.sin_family = AF_INET;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof local;
    EXPECT_EQ(os().bind(socket.number(), raw(), size), 0);
    EXPECT_EQ(os().listen(socket.number(), backlog), 0);
    EXPECT_EQ(os().getsockname(socket.number(), raw(), &size), 0);
  }
  [[nodiscard]] sockaddr* raw() { return reinterpret_cast<sockaddr*>(&local); }
  [[nodiscard]] std::span<const std::byte> address() const {
    return std::as_bytes(std::span(&local, 1));
  }
  [[nodiscard]] descriptor call() {
    descriptor client = tcp_socket();
    test_bed::current().call(client, socket, address());
    return client;
  }

  descriptor socket = tcp_socket();
  sockaddr_in local{};
};

inline void close_accepted(const recorder& accepting) {
  for (const int accepted : accepting.results) EXPECT_EQ(os().close(accepted), 0);
}

struct variant {
  const char* name;
  driver_options options;
  std::unique_ptr<test_bed> (*make_bed)() = std::make_unique<test_bed>;
};

inline void PrintTo(const variant& shown, std::ostream* out) {
  *out << shown.name;
}

inline constexpr std::array uring_variants{
    variant{"tuned", {}}, variant{"no_registered_ring", {.features = {.registered_ring = false}}},
    variant{"no_receive_cap", {.features = {.receive_cap = false}}},
    variant{"no_direct_descriptors", {.features = {.direct_descriptors = false}}},
    variant{"with_iowait", {.features = {.no_iowait = false}}}};
inline constexpr variant epoll_variant{"plain", {.backend = backend::epoll}};

class driver_test : public testing::TestWithParam<variant> {
 protected:
  void SetUp() override { open({}); }
  void TearDown() override { io->finish(); }

  void open(driver_options options) {
    if (io) io->finish();
    options.features = GetParam().options.features;
    options.backend = GetParam().options.backend;
    io = bed->make_driver(options, tally);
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
    if (!request.busy()) io->receive(request, pair.ours.number(), plenty);
    return request.data().size() == size;
  }

  std::unique_ptr<test_bed> bed = GetParam().make_bed();
  shard_counters tally;
  std::unique_ptr<driver> io;
};

/// What every driver promises. Each driver's own file instantiates it.
class a_driver : public driver_test {};

}  // namespace pinshard::detail
