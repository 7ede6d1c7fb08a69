// What is particular to the native transport on real shards. The other files here run on it too.
#include "server_test.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>
#include <vector>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

/// Clients on both shards, each with its own text.
task<> echo_from_every_shard(const address& server, unsigned clients, std::size_t size) {
  return on_every_shard([=] {
    return with_group([=](task_group& all) {
      for (unsigned number = 0; number != clients; ++number) {
        all.spawn([=]() -> task<> {
          tcp::connection client = co_await tcp::connect(server).or_fail();
          co_await expect_echo(client, random_text(size, number)).or_fail();
        });
      }
    });
  });
}

TASK_TEST(a_native_server, keeps_each_connection_on_the_shard_of_its_flow) {
  co_await start_native_stack().or_fail();
  co_await with_server(echo, {}, [](running_server& server) -> task<> {
    // Until every shard listens, the listener's own takes all.
    for (std::uint64_t before = 0; counters_of(1)[shard_counter::accepts] == before;) {
      co_await echo_from_every_shard(server.local, 1, 1).or_fail();
    }
    co_await on_every_shard([] { return until_open_here(0); }).or_fail();
    const std::uint64_t accepted = counters_of(1)[shard_counter::accepts];
    co_await echo_from_every_shard(server.local, 50, 5'000).or_fail();
    EXPECT_EQ(counters_of(1)[shard_counter::accepts] - accepted, 50U);
  }).or_fail();
}

TASK_TEST(a_native_server, gets_packets_that_the_device_puts_on_the_wrong_queue) {
  co_await start_native_stack({.has_rss = false}).or_fail();
  co_await with_server(echo, {}, [](running_server& server) {
    return echo_from_every_shard(server.local, 20, 50'000);
  }).or_fail();
  EXPECT_GT(total_of(shard_counter::packets_forwarded),
            total_of(shard_counter::packets_received) / 3);
}

TASK_TEST(a_native_server, loses_no_byte_on_a_bad_link_with_a_small_pool) {
  const detail::native::link_faults faults{
      .loss = 0.02, .duplication = 0.02, .corruption = 0.01, .reordering = 0.05};
  co_await start_native_stack({.faults = faults, .packets_per_shard = 128}).or_fail();
  co_await with_server(echo, {.drain_timeout = 0s}, [](running_server& server) {
    return echo_from_every_shard(server.local, 2, 200'000);
  }).or_fail();
  EXPECT_GT(total_of(shard_counter::retransmissions), 0U);
}

TASK_TEST(a_native_server, holds_its_limit_over_all_shards) {
  co_await start_native_stack().or_fail();
  std::atomic<int> inside = 0;
  std::atomic<bool> passed_limit = false;
  const auto count_in = [&](tcp::connection& peer) -> task<> {
    if (++inside > 3) passed_limit = true;
    co_await sleep_for(1ms).or_fail();
    (void)co_await echo(peer);
    --inside;
  };
  co_await with_server(count_in, {.max_connections = 3}, [](running_server& server) {
    return echo_from_every_shard(server.local, 20, 10);
  }).or_fail();
  EXPECT_FALSE(passed_limit);
  EXPECT_GT(total_of(shard_counter::accept_pauses), 0U);
}

TASK_TEST(a_native_listener, gets_the_flows_of_other_shards_and_keeps_them_after_it_closes) {
  co_await start_native_stack().or_fail();
  tcp::listener listener = co_await tcp::listen(native_ip).or_fail();
  const address local = listener.local_address();
  const auto speak_later = [&]() -> task<> {
    tcp::connection client = co_await tcp::connect(local).or_fail();
    EXPECT_EQ(*co_await read_text(client, 6), "closed");
    co_await expect_echo(client, random_text(100'000)).or_fail();
  };
  co_await together([&] { return call_on(1, speak_later); },
                    [&]() -> task<> {
                      tcp::connection peer = co_await listener.accept().or_fail();
                      listener.close();
                      co_await peer.write("closed").or_fail();
                      co_await echo(peer).or_fail();
                    })
      .or_fail();
  EXPECT_GT(counters_of(1)[shard_counter::packets_forwarded], 0U);
}

TASK_TEST(a_native_connection, can_come_from_any_fixed_port_but_not_twice) {
  co_await start_native_stack().or_fail();
  co_await with_server(echo, {}, [](running_server& server) -> task<> {
    for (std::uint16_t port = 100; port != 116; ++port) {
      const tcp::options fixed{.source = second_native_ip.with_port(port)};
      tcp::connection client = co_await tcp::connect(server.local, fixed).or_fail();
      co_await expect_echo(client).or_fail();
      EXPECT_EQ(client.local_address()->port(), port);
      co_await on_every_shard([&]() -> task<> {
        const auto twin = co_await within(1s, tcp::connect(server.local, fixed));
        EXPECT_EQ(twin.error(), std::errc::address_in_use);
      }).or_fail();
    }
  }).or_fail();
}

TASK_TEST(a_buffer_that_was_received_without_a_copy, outlasts_its_connection_and_its_shard) {
  co_await start_native_stack({.packets_per_shard = 256}).or_fail();
  std::vector<buffer> kept;
  const std::string text = random_text(2'000'000);
  {
    connected_pair pair = co_await connect_pair({}, {.kernel_receive_buffer = 30'000}).or_fail();
    co_await pair.client.write(text).or_fail();
    for (std::size_t size = 0; size != text.size(); size += kept.back().size()) {
      kept.push_back(co_await pair.server.read().or_fail());
    }
  }
  // The reader has kept far more than the pool holds.
  EXPECT_GT(count_of(shard_counter::packets_lent), 0U);
  std::string received;
  co_await call_on(1, [&] {
    for (const buffer& each : std::exchange(kept, {})) received += each.text();
  }).or_fail();
  EXPECT_TRUE(received == text);
}

// A quarter of this pool may be lent, which is less than one connection's queue holds.
const simulated_stack small_pool{.packets_per_shard = 256};
const tcp::options small_window{.kernel_receive_buffer = 30'000};

/// Ends when a connection can keep nearly all the loans that there are.
task<> until_loans_are_free() {
  connected_pair pair = co_await connect_pair().or_fail();
  for (std::uint64_t lent = 0; lent < 60;) {
    co_await sleep_for(20ms).or_fail();
    const std::uint64_t before = count_of(shard_counter::packets_lent);
    std::vector<buffer> kept(60);
    for (buffer& each : kept) {
      co_await pair.client.write(random_text(1000)).or_fail();
      each = co_await pair.server.read().or_fail();
    }
    lent = count_of(shard_counter::packets_lent) - before;
  }
}

TASK_TEST(a_connection_that_is_not_read, gives_back_the_packets_that_it_has_borrowed) {
  co_await start_native_stack(small_pool).or_fail();
  connected_pair pair = co_await connect_pair({}, small_window).or_fail();
  const std::string text = random_text(400'000);
  co_await pair.client.write(text).or_fail();
  co_await until([] { return count_of(shard_counter::read_pauses) == 1; }).or_fail();
  co_await until_loans_are_free().or_fail();
  EXPECT_TRUE(*co_await read_text(pair.server, text.size()) == text);
}

TASK_TEST(an_echo_that_is_not_read, gives_back_the_packets_that_it_has_borrowed) {
  co_await start_native_stack(small_pool).or_fail();
  const tcp::options deaf{.kernel_receive_buffer = 4096, .input_limit = 1};
  tcp::options half_in_each_queue = small_window;
  half_in_each_queue.kernel_send_buffer = 40'000;
  connected_pair pair = co_await connect_pair(deaf, half_in_each_queue).or_fail();
  const std::string text = random_text(100'000);
  co_await together(
      [&] { return echo(pair.server); },
      [&]() -> task<> {
        co_await pair.client.write(text).or_fail();
        co_await until([] { return count_of(shard_counter::bytes_received) > 100'000; }).or_fail();
        co_await until_loans_are_free().or_fail();
        EXPECT_TRUE(*co_await read_text(pair.client, text.size()) == text);
        co_await pair.client.close().or_fail();
      })
      .or_fail();
}

TASK_TEST(the_transport, is_chosen_for_each_socket) {
  const tcp::options natively{.stack = tcp::stack::native};
  EXPECT_THAT(tcp::listen(address(), natively).error().message(), HasSubstr("--stack dpdk"));
  EXPECT_FALSE(running_native_network());
  co_await start_native_stack().or_fail();

  tcp::listener on_loopback = co_await tcp::listen(any_port).or_fail();
  tcp::listener forced = co_await tcp::listen(address(), {.stack = tcp::stack::kernel}).or_fail();
  for (tcp::listener* each : {&on_loopback, &forced}) {
    const auto port = each->local_address().port();
    const tcp::connection client = co_await tcp::connect(address::loopback(port)).or_fail();
    EXPECT_TRUE(co_await each->accept());
  }
  EXPECT_EQ(total_of(shard_counter::packets_received), 0U);

  tcp::listener everywhere = co_await tcp::listen(address()).or_fail();
  const address second = second_native_ip.with_port(everywhere.local_address().port());
  const tcp::connection client = co_await tcp::connect(second).or_fail();
  EXPECT_EQ(*(co_await everywhere.accept())->local_address(), second);
}

TASK_TEST(the_native_stack, says_why_it_cannot_reach_or_be_an_address) {
  co_await start_native_stack().or_fail();
  const auto complaint = [](const char* peer, tcp::options settings) -> task<std::string> {
    settings.stack = tcp::stack::native;
    co_return (co_await tcp::connect(*address::parse(peer), settings)).error().message();
  };
  const address stranger = address::ipv4({192, 0, 2, 9}, 0);
  EXPECT_THAT(*co_await complaint("198.51.100.1:80", {}), HasSubstr("give --gateway"));
  EXPECT_THAT(*co_await complaint("127.0.0.1:80", {}), HasSubstr("cannot reach loopback"));
  EXPECT_THAT(*co_await complaint("[2001:db8::1]:80", {}), HasSubstr("only IP version 4"));
  EXPECT_THAT(*co_await complaint("192.0.2.1:80", {.source = stranger}),
              HasSubstr("Cannot assign requested address"));
  EXPECT_THAT(tcp::listen(stranger, {.stack = tcp::stack::native}).error().message(),
              HasSubstr("no such address"));
  EXPECT_THAT((co_await add_native_address(address::ipv4({192, 0, 2, 255}, 0))).error().message(),
              HasSubstr("192.0.2.255 is not a host of the subnet 192.0.2.1/24"));
}

TEST(a_native_network, is_an_ipv4_host_with_a_prefix) {
  const native_network read = native_network::parse("198.18.3.4/15").value();
  EXPECT_EQ(read.ip, address::ipv4({198, 18, 3, 4}, 0));
  EXPECT_TRUE(read.has_host(address::ipv4({198, 19, 255, 254}, 80)));
  EXPECT_FALSE(read.has_host(address::ipv4({198, 20, 0, 1}, 0)));
  EXPECT_TRUE(native_network::parse("192.0.2.0/31"));
  for (const char* wrong : {"", "/24", "192.0.2.2", "192.0.2.2/", "192.0.2.2/0", "192.0.2.2/32",
                            "192.0.2.0/24", "192.0.2.255/24", "127.0.0.2/8", "224.0.0.1/24",
                            "[::1]/24", "192.0.2.2:80/24", "192.0.2.2/24/1"}) {
    EXPECT_EQ(native_network::parse(wrong).error(), errc::invalid_argument) << wrong;
  }
}

TEST(a_stopping_runtime, goes_on_polling_every_queue_until_all_shards_have_delivered) {
  using namespace detail::native;
  const auto link = simulated_link::make(1, [] { return now(); });
  const std::string text = random_text(3'000'000);
  const address target = native_ip.with_port(80);
  runtime writer = start_runtime({.shards = 2}).value();
  const auto write_and_leave = [&]() -> task<> {
    co_await start_native_stack(*link, second_native_ip, {.has_rss = false}).or_fail();
    tcp::connection out = co_await tcp::connect(target).or_fail();
    co_await out.write(text).or_fail();
  };
  run_task(
      [&]() -> task<> {
        co_await start_native_stack(*link, native_ip, {}).or_fail();
        tcp::listener listener = co_await tcp::listen(target).or_fail();
        const std::jthread stopping([&] {
          EXPECT_TRUE(writer.run(write_and_leave));
          writer.stop(patience);
        });
        tcp::connection in = co_await listener.accept().or_fail();
        EXPECT_TRUE(*co_await read_text(in) == text);
        co_await in.close().or_fail();
        co_await until_open_here(0).or_fail();
      },
      {.shards = 1});
}

}  // namespace
}  // namespace pinshard::test
