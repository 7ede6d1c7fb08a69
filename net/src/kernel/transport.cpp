// The transport that uses the kernel's TCP.
#include "socket.hpp"
#include "socket_acceptor.hpp"
#include "socket_stream.hpp"

#include "../socket_address.hpp"

namespace pinshard::detail {
namespace kernel {
namespace {

/// Ends only when the driver has let go of the address and the socket, even if it is cancelled.
class connect_wait final : public awaiter<connect_wait, void>, private operation {
 public:
  connect_wait(driver& io, const descriptor& socket, const address& peer) noexcept
      : io_(&io), socket_(socket.number()), peer_(peer) {}

 private:
  progress start() override {
    set_failure(errc::cancelled);  // unless a result comes
    io_->connect(*this, socket_, peer_.bytes());
    return progress::pending;
  }
  void interrupt() noexcept override { io_->cancel(*this); }
  void on_result(int value) noexcept override {
    set_failure(value < 0 ? error::from_errno(-value) : error());
  }
  void on_settled() noexcept override { complete(); }

  driver* io_;
  int socket_;
  socket_address peer_;
};

class socket_transport final : public transport, private timer {
 public:
  explicit socket_transport(shard& home) noexcept : home_(&home) {}

  result<std::shared_ptr<acceptor>> listen(const address& local,
                                           const tcp::options& settings) override {
    auto socket = open_listening_socket(local, settings);
    if (!socket) return socket.error();
    const auto bound = local_address_of(*socket);
    if (!bound) return bound.error();
    auto made = std::make_shared<socket_acceptor>(*home_, *std::move(socket),
                                                  local.with_port(bound->port()), settings);
    acceptors_.push_back(*made);
    return made;
  }

  task<tcp::connection> connect(address peer, tcp::options settings) override {
    descriptor socket = co_await open_socket_to(peer, settings).or_fail();
    connect_wait handshake(home_->io(), socket, peer);
    if (result<> made = co_await handshake; !made) co_return std::move(made).error();
    co_return adopt(std::move(socket), settings);
  }

  tcp::connection adopt(descriptor socket, const tcp::options& settings) override {
    auto* made = new socket_stream(*home_, std::move(socket), settings);
    streams_.push_back(*made);
    return tcp::connection(*made);
  }

  void wind_down(time_point deadline) noexcept override {
    acceptors_.for_each([](const socket_acceptor& each) {
      require(each.closed(), "a listener outlived its runtime: destroy it in a task");
    });
    streams_.for_each([](stream& each) {
      require(!each.owned(), "a connection outlived its runtime: destroy it in a task");
      each.drain();
    });
    home_->timers().arm(*this, deadline);
  }

  [[nodiscard]] bool wound_down() const noexcept override {
    return streams_.empty() && acceptors_.empty();
  }

 private:
  void on_deadline() noexcept override {
    streams_.for_each([](stream& each) { each.abort(); });
  }

  shard* home_;
  intrusive_list<stream> streams_;
  intrusive_list<socket_acceptor> acceptors_;
};

}  // namespace
}  // namespace kernel

transport& local_transport() {
  return shard::current().service<kernel::socket_transport>();
}

}  // namespace pinshard::detail
