// Opens the kernel's listeners and connections.
#include "socket_transport.hpp"

#include "listener_registry.hpp"
#include "socket.hpp"
#include "socket_stream.hpp"
#include "unix_socket.hpp"

#include "../socket_address.hpp"
#include "../tcp/balancer.hpp"

namespace pinshard::detail::kernel {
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
  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a handshake"}; }
  void on_result(int value) noexcept override {
    set_failure(value < 0 ? error::from_errno(-value) : error());
  }
  void on_settled() noexcept override { complete(); }

  driver* io_;
  int socket_;
  socket_address peer_;
};

error blame_inheritance(error failure, const address& local) {
  const std::optional<address> holder = listener_registry::of_process().unclaimed_on(local.port());
  if (failure != std::errc::address_in_use || !holder || local.port() == 0) return failure;
  return {errc::invalid_argument, "the port is held by the inherited socket for " +
                                      holder->to_string() +
                                      ": ask for that address, or leave --listen out"};
}

}  // namespace

result<std::shared_ptr<acceptor>> socket_transport::listen(const address& local,
                                                           const tcp::options& settings) {
  descriptor inherited = listener_registry::of_process().claim(local);
  auto socket = inherited ? adopt_listening_socket(std::move(inherited), settings)
                          : open_listening_socket(local, settings);
  if (!socket) return blame_inheritance(socket.error(), local);
  const auto bound = local_address_of(*socket);
  if (!bound) return bound.error();
  listener_registry::of_process().add(*socket, local, *bound);
  auto made = std::make_shared<socket_acceptor>(home(), *std::move(socket),
                                                local.with_port(bound->port()), settings);
  acceptors_.push_back(*made);
  return made;
}

task<tcp::connection> socket_transport::connect(address peer, tcp::options settings) {
  descriptor socket = co_await open_socket_to(peer, settings).or_fail();
  if (peer.family() == address_family::unix_socket) {
    co_await connect_unix_socket(socket, peer).or_fail();
  } else {
    connect_wait handshake(home().io(), socket, peer);
    if (result<> made = co_await handshake; !made) co_return std::move(made).error();
  }
  co_return adopt(std::move(socket), settings);
}

tcp::connection socket_transport::adopt(descriptor socket, const tcp::options& settings) {
  return own(*new socket_stream(home(), std::move(socket), settings));
}

tcp::connection socket_transport::adopt(stream_contents& moved) {
  stream& made = *new socket_stream(home(), std::move(moved.socket), moved.settings);
  made.unpack(moved);
  tcp::connection peer = own(made, shard_counter::moves_in);
  if (const std::unique_ptr<packed_layer> layer = std::move(moved.layer)) {
    peer = layer->cover(std::move(peer));
    stream_of(peer).unpack(layer->contents);
  }
  home().service<balancer>().note_arrival(stream_of(peer));
  return peer;
}

void socket_transport::wind_down(time_point deadline) noexcept {
  acceptors_.for_each([](const socket_acceptor& each) {
    require(each.closed(), "a listener outlived its runtime: destroy it in a task");
  });
  transport::wind_down(deadline);
}

}  // namespace pinshard::detail::kernel
