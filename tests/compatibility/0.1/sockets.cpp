// TCP, Unix sockets and UDP on loopback, and the native stack as far as it goes without a device.
#include "check.hpp"

#include <pinshard/net/limits.hpp>
#include <pinshard/net/native.hpp>
#include <pinshard/net/native_limits.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/net/tcp/listener.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/net/tcp/reader.hpp>
#include <pinshard/net/tcp/server.hpp>
#include <pinshard/net/udp.hpp>
#include <pinshard/net/udp/datagram.hpp>
#include <pinshard/net/udp/server.hpp>
#include <pinshard/net/udp/socket.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <chrono>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace program {

using namespace pinshard;

static_assert(sendable<udp::datagram> && !sendable<tcp::connection>);

const address any_port = address::loopback(0);

task<> connections() {
  tcp::listener door = tcp::listen(any_port).value();
  const address there = door.local_address();
  EXPECT(tcp::listen(there).error() == std::errc::address_in_use);
  tcp::connection client = co_await tcp::connect(there, {.source = any_port}).or_fail();
  tcp::connection server = co_await door.accept().or_fail();
  EXPECT(client && client.peer_address().value() == there);
  EXPECT(server.peer_address().value() == client.local_address().value());
  EXPECT(client.set_no_delay(false));

  co_await client.write("one\n").or_fail();
  co_await client.write(buffer("two")).or_fail();
  co_await client.write(std::as_bytes(std::span("345", 3))).or_fail();
  co_await client.flush().or_fail();
  co_await client.close_write().or_fail();

  tcp::reader lines(server, tcp::reader::default_limit);
  EXPECT((co_await lines.read_until("\n", 2)).error() == errc::limit_exceeded);
  EXPECT((co_await lines.read_until("\n").or_fail()).text() == "one\n");
  EXPECT((co_await lines.read_exactly(3).or_fail()).text() == "two");
  EXPECT((co_await lines.read_exactly(4)).error() == errc::unexpected_end);
  EXPECT(lines.buffered() == 3 && lines.offer_move());
  EXPECT((co_await lines.read().or_fail()).text() == "345");
  EXPECT((co_await lines.read().or_fail()).empty());

  EXPECT((co_await within(1ms, client.read())).error() == errc::timed_out);
  co_await server.write("!").or_fail();
  co_await server.close().or_fail();
  EXPECT((co_await client.read().or_fail()).text() == "!");
  EXPECT((co_await client.read().or_fail()).empty());

  door.close();
  EXPECT((co_await door.accept()).error() == errc::closed);
}

task<> broken_connections() {
  tcp::listener door = tcp::listen(any_port).value();
  tcp::connection client = co_await tcp::connect(door.local_address().to_string()).or_fail();
  (co_await door.accept().or_fail()).abort();
  EXPECT((co_await client.read()).error() == std::errc::connection_reset);

  client = co_await tcp::connect(door.local_address()).or_fail();
  client.set_idle_timeout(1ms);
  EXPECT((co_await client.read()).error() == errc::timed_out);
}

task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    EXPECT(!peer.draining() && !peer.should_shed());
    co_await peer.write(std::move(data)).or_fail();
    co_await peer.offer_move().or_fail();
  }
}

task<> expect_an_echo(address server) {
  tcp::connection peer = co_await tcp::connect(server).or_fail();
  co_await peer.write("?").or_fail();
  EXPECT((co_await peer.read().or_fail()).text() == "?");
}

task<> tcp_servers() {
  const tcp::options options{.no_delay = true,
                             .keepalive = 1min,
                             .kernel_receive_buffer = 65'536,
                             .kernel_send_buffer = 65'536,
                             .input_limit = tcp::options::default_queue_limit,
                             .output_limit = 1024,
                             .idle_timeout = forever,
                             .backlog = tcp::options::default_backlog,
                             .tls = tls::server_context(),
                             .max_connections = 10,
                             .drain_timeout = 1s,
                             .rebalance = false,
                             .stack = tcp::stack::kernel};
  const tcp::handler handler = echo;
  tcp::listener door = tcp::listen(any_port, options).value();
  const address by_port = door.local_address();
  const address by_path = address::unix_socket("echo.sock").value();
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return tcp::serve(std::move(door), handler); });
    servers.spawn([&] { return tcp::serve(by_path, handler, {.max_connections = 10}); });
    co_await expect_an_echo(by_port).or_fail();
    while (!co_await expect_an_echo(by_path)) co_await sleep_for(1ms).or_fail();
    servers.cancel();
  }).or_fail();
}

task<> datagrams() {
  const udp::options options{.kernel_receive_buffer = 65'536,
                             .kernel_send_buffer = 65'536,
                             .output_limit = 65'536,
                             .max_handlers = 4,
                             .drain_timeout = 1s};
  udp::socket server = udp::bind(any_port, options).value();
  const address there = server.local_address();
  udp::socket client = udp::connect(there).value();

  co_await client.send("ping").or_fail();
  co_await client.flush().or_fail();
  const udp::datagram ping = co_await server.receive().or_fail();
  EXPECT(ping.data.text() == "ping" && ping.peer == client.local_address());
  EXPECT(ping.local.is_loopback());
  co_await server.send(buffer("pong"), ping.peer).or_fail();
  EXPECT((co_await client.receive().or_fail()).data.text() == "pong");
  const std::string too_long(udp::datagram::max_size + 1, 'x');
  EXPECT((co_await client.send(too_long)).error() == errc::limit_exceeded);

  const udp::handler answer = [](udp::socket& socket, udp::datagram asked) -> task<> {
    co_await socket.send(std::move(asked)).or_fail();
  };
  EXPECT((co_await udp::serve(there, answer)).error() == std::errc::address_in_use);
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return udp::serve(std::move(server), answer); });
    co_await client.send("again").or_fail();
    EXPECT((co_await client.receive().or_fail()).data.text() == "again");
    servers.cancel();
  }).or_fail();

  co_await client.close().or_fail();
  EXPECT((co_await client.receive()).error() == errc::closed);
}

void capacity() {
  EXPECT(connection_capacity(10'000, 2) > 5000 && connection_capacity(10'000, 2) < 10'000);
  EXPECT(check_connection_capacity(connection_capacity()));
  EXPECT(!check_connection_capacity(connection_capacity() + 1));
}

task<> without_the_native_stack() {
  const native_limits limits{
      .max_connections = 1000, .max_time_wait = 100, .reassembly_limit = 1U << 20U};
  const auto start = [&](unsigned mtu, unsigned packets) {
    return start_dpdk({.arguments = "--no-huge --no-pci",
                       .network = native_network::parse("192.0.2.2/24").value(),
                       .mtu = mtu,
                       .packets_per_shard = packets,
                       .limits = limits});
  };
  const dpdk_options usual;
  for (const unsigned mtu : {dpdk_options::min_mtu - 1, dpdk_options::max_mtu + 1}) {
    EXPECT((co_await start(mtu, usual.packets_per_shard)).error() == errc::invalid_argument);
  }
  for (const unsigned packets : {dpdk_options::min_packets - 1, dpdk_options::max_packets + 1}) {
    EXPECT((co_await start(usual.mtu, packets)).error() == errc::invalid_argument);
  }
  EXPECT(!running_native_network());
  EXPECT(!co_await add_native_address(address::ipv4({192, 0, 2, 3}, 0)));
  EXPECT(!tcp::listen(any_port, {.stack = tcp::stack::native}));
}

void main() {
  RUN(connections);
  RUN(broken_connections);
  RUN(tcp_servers);
  RUN(datagrams);
  RUN(capacity);
  RUN(without_the_native_stack);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
