// Accepts from one of the kernel's listening sockets.
#pragma once

#include "../log_throttle.hpp"
#include "../tcp/transport.hpp"
#include "unix_socket.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/reactor/detail/driver.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/mutex.hpp>

#include <deque>

namespace pinshard::detail::kernel {

struct accepted_socket {
  descriptor socket;
  time_point time;
};

/// A multishot accept takes the whole backlog in one go, so it is used only while there is room for
/// that many. Nearer the limit, connections are accepted one at a time. The kernel has an accept
/// only while a task is in accept() or feed().
class socket_acceptor final : public acceptor, public list_node<socket_acceptor> {
 public:
  socket_acceptor(shard& home, descriptor socket, const address& local,
                  const tcp::options& settings);
  socket_acceptor(socket_acceptor&&) = delete;
  socket_acceptor& operator=(socket_acceptor&&) = delete;
  ~socket_acceptor() override = default;

  [[nodiscard]] std::string carried_by() const override { return std::string(home_->io().name()); }
  result<std::size_t> connection_limit() const override;
  task<tcp::connection> accept() override;
  task<> feed(reception& server) override;
  void close() noexcept override;
  [[nodiscard]] bool closed() const noexcept { return closed_; }

 private:
  /// Until there is one to take. No more than `room` are accepted ahead.
  task<> await_arrival(std::size_t room);
  accepted_socket take_first() noexcept;
  task<> deal(reception& server);
  task<> accept_the_last(std::size_t room);
  [[nodiscard]] bool has_room_for_a_backlog() const noexcept;
  void submit();
  void release() noexcept;
  task<> wait_out_shortage(int number);
  void on_result(int value) noexcept;
  void on_settled() noexcept;

  shard* home_;
  descriptor socket_;
  socket_file file_;
  member_operation<socket_acceptor, &socket_acceptor::on_result, &socket_acceptor::on_settled>
      accept_{*this};
  mutex one_caller_at_a_time_;
  std::deque<accepted_socket> accepted_;
  event changed_;
  std::size_t room_ = 0;
  int failure_ = 0;
  duration next_pause_ = 0ns;
  log_throttle warnings_{1min};
  bool has_begun_ = false;
  bool multishot_ = false;
  bool closed_ = false;
};

}  // namespace pinshard::detail::kernel
