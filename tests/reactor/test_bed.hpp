// What a driver's tests need of the machine around the driver, which may be a simulated one.
#pragma once

#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/reactor/detail/driver.hpp>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <memory>
#include <thread>

namespace pinshard::detail {

/// This class is the real machine. While one lives, it is the current one.
class test_bed {
 public:
  test_bed() { living = this; }
  test_bed(test_bed&&) = delete;
  test_bed& operator=(test_bed&&) = delete;
  virtual ~test_bed() { living = nullptr; }

  static test_bed& current() { return *living; }

  virtual std::unique_ptr<driver> make_driver(const driver_options& options,
                                              shard_counters& tally) {
    const bool on_epoll = options.backend == backend::epoll;
    return (on_epoll ? make_epoll_driver(tally) : make_uring_driver(options, tally)).value();
  }
  virtual std::jthread on_another_thread(std::function<void()> work) {
    return std::jthread(std::move(work));
  }

  virtual std::array<descriptor, 2> connected_sockets() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    return {descriptor(ends[0]), descriptor(ends[1])};
  }
  virtual descriptor duplicate(const descriptor& socket) {
    return descriptor(dup(socket.number()));
  }
  virtual void set_blocking(const descriptor& socket, bool blocking) {
    EXPECT_EQ(fcntl(socket.number(), F_SETFL, blocking ? 0 : O_NONBLOCK), 0);
  }

  /// Returns when the listener could accept it.
  virtual void call(const descriptor& caller, const descriptor& listener,
                    std::span<const std::byte> address) {
    EXPECT_EQ(connect(caller.number(), reinterpret_cast<const sockaddr*>(address.data()),
                      static_cast<socklen_t>(address.size())),
              0);
    pollfd queued{.fd = listener.number(), .events = POLLIN, .revents = 0};
    EXPECT_EQ(poll(&queued, 1, -1), 1);
  }

  // Neither waits for the peer, and each gives a count or a negative number. When one returns, the
  // peer sees what it has done.

  virtual long send_now(const descriptor& socket, std::string_view bytes) {
    return send(socket.number(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  }
  virtual long receive_now(const descriptor& socket, std::span<char> into) {
    return recv(socket.number(), into.data(), into.size(), MSG_DONTWAIT);
  }

 private:
  static inline test_bed* living = nullptr;
};

}  // namespace pinshard::detail
