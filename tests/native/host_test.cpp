// Whole hosts on the simulated link: ARP, ICMP, ports, several queues, and devices that run short.
#include "network.hpp"

#include <gtest/gtest.h>

#include <cerrno>

namespace pinshard::detail::native::test {
namespace {

constexpr mac_address strangers_mac{2, 0, 0, 0, 0, 99};
constexpr ipv4 far_away = 0xc633'6401;  // 198.51.100.1

class two_hosts : public testing::Test, protected network {
 protected:
  void start(const machine_options& for_client = {}, const machine_options& for_server = {}) {
    client = &add_machine(for_client);
    server = &add_machine(for_server);
    run_for(1ms);
    link->set_filter([this](bytes_view bytes) {
      seen.emplace_back(bytes.begin(), bytes.end());
      return true;
    });
  }

  [[nodiscard]] std::size_t requests_for(ipv4 wanted) const {
    std::size_t count = 0;
    for (const frame_bytes& each : seen) {
      const reading<arp_message> message = read_arp(bytes_view(each).subspan(ethernet_header_size));
      if (message && message->is_request && message->target == wanted) ++count;
    }
    return count;
  }

  [[nodiscard]] mac_address last_destination() const {
    return read_ethernet(seen.back()).value().destination;
  }

  static ethernet_header link_to(const machine& receiver) {
    return {receiver.mac(), strangers_mac, ether_type::ip};
  }

  /// A router's report on a frame of the client's.
  void report(std::string_view first_bytes, bytes_view refused) {
    frame_bytes message = from_hex(first_bytes);
    const bytes_view quoted = refused.subspan(ethernet_header_size, 28);
    message.insert(message.end(), quoted.begin(), quoted.end());
    link->inject(icmp_frame(link_to(*client), neighbour(99), client->address(), message));
  }

  /// A connection that stays open, once its talkers have said all.
  talker& open_and_settle() {
    talkers_end = false;
    listen(*server);
    talker& opened = connect(*client, server->address());
    run_for(1s);
    return opened;
  }

  machine* client = nullptr;
  machine* server = nullptr;
  std::vector<frame_bytes> seen;
};

class host_arp : public two_hosts {};

TEST_F(host_arp, one_request_serves_all_who_wait_and_both_directions) {
  start();
  listen(*server);
  for (int each = 0; each != 5; ++each) connect(*client, server->address());
  const time_point began = now;
  EXPECT_TRUE(finish_talks());
  EXPECT_LT(now - began, 10ms);
  EXPECT_EQ(requests_for(server->address()), 1);
  EXPECT_EQ(requests_for(client->address()), 0);
}

TEST_F(host_arp, a_request_is_answered_once_and_only_for_our_addresses) {
  start({}, {.device = {.queues = 3}});
  for (const ipv4 wanted : {server->address(), neighbour(50)}) {
    link->inject(arp_frame(broadcast_mac, {true, strangers_mac, neighbour(99), {}, wanted}));
  }
  run_for(1ms);
  ASSERT_EQ(seen.size(), 1);
  EXPECT_EQ(seen[0], from_hex("020000000063 020000000002 0806 0001 0800 0604 0002"
                              "020000000002 c0000202 020000000063 c0000263"));
}

TEST_F(host_arp, three_unanswered_requests_fail_only_the_connections_to_that_neighbour) {
  start();
  const talker& first = connect(*client, neighbour(50));
  run_for(2s);
  const talker& second = connect(*client, neighbour(51));
  run_for(1100ms);
  EXPECT_EQ(first.failure, EHOSTUNREACH);
  EXPECT_EQ(second.failure, 0);
  EXPECT_EQ(requests_for(neighbour(50)), 3);
  EXPECT_EQ(client->count(shard_counter::arp_failures), 1);
}

TEST_F(host_arp, an_entry_is_renewed_while_it_is_used_and_forgotten_when_it_is_not) {
  start();
  talker& talking = open_and_settle();
  run_for(60s);
  EXPECT_EQ(requests_for(server->address()), 2);
  run_for(10min);
  EXPECT_EQ(requests_for(server->address()), 2);
  ++talking.to_send;
  run_for(1ms);
  EXPECT_EQ(requests_for(server->address()), 3);
  EXPECT_EQ(servers.front().received, talking.to_send);
}

TEST_F(host_arp, an_announcement_changes_an_entry_but_adds_none) {
  start();
  talker& talking = open_and_settle();
  for (const ipv4 own : {server->address(), neighbour(50)}) {
    link->inject(arp_frame(broadcast_mac, {true, strangers_mac, own, {}, own}));
  }
  run_for(1ms);
  ++talking.to_send;
  run_for(1ms);
  EXPECT_EQ(last_destination(), strangers_mac);
  connect(*client, neighbour(50));
  run_for(1ms);
  EXPECT_EQ(last_destination(), broadcast_mac);
}

TEST_F(host_arp, a_peer_beyond_the_subnet_is_reached_through_the_gateway_if_there_is_one) {
  start({.gateway = neighbour(2)});
  connect(*client, far_away);
  run_for(1ms);
  EXPECT_EQ(last_destination(), server->mac());
  EXPECT_EQ(segment_in(seen.back()).value().path.local, far_away);
  EXPECT_EQ(connect(*server, far_away).failure, ENETUNREACH);
}

TEST_F(host_arp, an_open_connection_survives_a_short_absence_and_not_a_long_one) {
  start();
  talker& talking = open_and_settle();
  for (const duration absence : {20s, 3600s}) {
    run_for(10min);
    link->set_faults({.loss = 1});
    ++talking.to_send;
    run_for(absence);
    link->set_faults({});
    run_for(2s);
    EXPECT_EQ(talking.failure, absence == 20s ? 0 : EHOSTUNREACH);
    EXPECT_EQ(servers.front().received, bytes_each_way + 1);
  }
}

class host_icmp : public two_hosts {};

TEST_F(host_icmp, an_echo_comes_back_the_same_unless_it_is_too_large) {
  start();
  link->inject(icmp_frame(link_to(*server), neighbour(99), server->address(),
                          from_hex("08000000 12340007 aabbcc")));
  frame_bytes huge = from_hex("08000000");
  huge.resize(1481);
  link->inject(icmp_frame(link_to(*server), neighbour(99), server->address(), huge));
  run_for(1ms);
  ASSERT_EQ(seen.size(), 1);
  EXPECT_EQ(seen[0], icmp_frame({strangers_mac, server->mac(), ether_type::ip}, server->address(),
                                neighbour(99), from_hex("00000000 12340007 aabbcc")));
}

TEST_F(host_icmp, a_router_can_refuse_a_connection_on_any_shard) {
  start({.device = {.queues = 3}, .gateway = neighbour(2)});
  const talker& refused = connect(*client, far_away, 2);
  run_for(1ms);
  report("03000000 00000000", seen.back());
  run_for(1ms);
  EXPECT_EQ(refused.failure, ENETUNREACH);
}

TEST_F(host_icmp, a_transfer_gets_through_a_narrow_path_without_a_timeout) {
  start({.device = {.mtu = 9000}}, {.device = {.mtu = 9000}});
  link->set_filter([this](bytes_view bytes) {
    const bool fits = bytes.size() <= ethernet_header_size + 1024 ||
                      read_ethernet(bytes).value().source != client->mac();
    if (!fits) seen.emplace_back(bytes.begin(), bytes.end());
    return fits;
  });
  bytes_each_way = 100'000;
  listen(*server);
  connect(*client, server->address());
  ASSERT_TRUE(run_until([&] { return !seen.empty(); }));
  for (const frame_bytes& each : seen) report("03040000 00000400", each);
  EXPECT_TRUE(finish_talks());
  EXPECT_EQ(client->count(shard_counter::path_mtu_cuts), 1);
  EXPECT_EQ(client->count(shard_counter::recovery_timeouts), 0);
}

class host_ports : public two_hosts {};

TEST_F(host_ports, a_closed_port_refuses) {
  start();
  const talker& refused = connect(*client, server->address());
  run_for(1ms);
  EXPECT_EQ(refused.failure, ECONNREFUSED);
}

TEST_F(host_ports, a_flow_or_a_listening_port_cannot_be_taken_twice) {
  start({.device = {.queues = 2}});
  for (const unsigned shard : {0U, 1U}) {
    const auto port = static_cast<std::uint16_t>(5000 + shard);
    EXPECT_EQ(connect(*client, server->address(), shard, port).failure, 0);
    EXPECT_EQ(connect(*client, server->address(), shard, port).failure, EADDRINUSE);
  }
  listen(*client);
  EXPECT_EQ(connect(*client, server->address(), 0, service).failure, EADDRINUSE);
}

TEST_F(host_ports, a_shard_cannot_take_a_flow_that_its_owner_has) {
  start({.device = {.queues = 2}});
  const std::uint16_t taken = connect(*client, server->address(), 0).socket->path().local_port;
  talkers_end = false;
  listen(*server);
  run_for(1s);
  const talker& second = connect(*client, server->address(), 1, taken);
  run_for(10min);
  EXPECT_NE(second.failure, 0);
  EXPECT_EQ(clients.front().failure, 0);
}

TEST_F(host_ports, the_shards_together_use_every_port_before_they_run_out) {
  start({.device = {.queues = 2}});
  application user;
  std::vector<control_block*> opened;
  const flow wanted{client->address(), server->address(), 0, service};
  for (const unsigned shard : {0U, 1U}) {
    while (const auto made = client->stack(shard).connect(wanted, settings, user)) {
      opened.push_back(*made);
    }
    EXPECT_EQ(connect(*client, server->address(), shard).failure, EADDRNOTAVAIL);
  }
  std::vector<bool> used(65'536);
  for (const control_block* each : opened) used[each->path().local_port] = true;
  EXPECT_EQ(opened.size(), 64'512);
  EXPECT_EQ(std::count(used.begin() + host::first_free_port, used.end(), true), 64'512);
  EXPECT_EQ(connect(*client, neighbour(50)).failure, 0);
  for (control_block* each : opened) each->abort();
  EXPECT_EQ(client->connections(), 1);
}

TEST_F(host_ports, a_machine_can_talk_to_itself_whether_or_not_its_device_reflects) {
  for (const bool reflects : {false, true}) {
    machine& own = add_machine({.device = {.queues = 2}, .reflects = reflects});
    listen(own);
    for (const unsigned shard : {0U, 1U}) connect(own, own.address(), shard);
    EXPECT_TRUE(finish_talks());
  }
}

class host_queues : public two_hosts {
 protected:
  void talk_on_four_shards(bool has_rss, std::optional<unsigned> only_listener = {}) {
    const machine_options options{.device = {.queues = 4, .has_rss = has_rss}};
    start(options, options);
    listen(*server, only_listener);
    for (unsigned each = 0; each != 24; ++each) connect(*client, server->address(), each % 4);
    EXPECT_TRUE(finish_talks());
    EXPECT_EQ(client->count(shard_counter::resets_sent) + server->count(shard_counter::resets_sent),
              0);
  }
};

TEST_F(host_queues, with_rss_no_packet_changes_shards_and_every_shard_serves) {
  bytes_each_way = 50'000;  // more than can come before the accept, which is copied
  talk_on_four_shards(true);
  EXPECT_EQ(client->count(shard_counter::packets_forwarded), 0);
  EXPECT_EQ(server->count(shard_counter::packets_forwarded), 0);
  for (const shard& each : server->shards) EXPECT_GT(each.tally[shard_counter::packets_lent], 0);
}

TEST_F(host_queues, without_rss_a_packet_on_the_wrong_queue_reaches_its_owner) {
  talk_on_four_shards(false);
  EXPECT_GT(server->count(shard_counter::packets_forwarded), 0);
  EXPECT_EQ(client->count(shard_counter::recovery_timeouts), 0);
}

TEST_F(host_queues, a_listener_on_one_shard_gets_the_flows_of_all) {
  talk_on_four_shards(false, 2);
  EXPECT_EQ(server->shards[2].tally[shard_counter::packets_lent],
            server->count(shard_counter::packets_lent));
}

TEST_F(host_queues, a_syn_that_is_on_its_way_when_its_port_is_spread_goes_back_to_its_owner) {
  start({}, {.device = {.queues = 2}});
  listen(*server);
  talkers_end = false;
  connect(*client, server->address());  // so that no ARP is needed later
  run_for(1s);
  flow_directory& flows = server->shared->flows;
  flows.free_port(service);
  flows.claim_port(service, 0);
  server->shards[0].stuck = true;
  for (int each = 0; each != 8; ++each) connect(*client, server->address());
  run_for(1ms);
  ASSERT_GT(server->count(shard_counter::packets_forwarded), 0);

  // Their owner takes the repeated SYNs, while the first ones still wait for the other shard.
  flows.spread_port(service);
  run_for(1500ms);
  server->shards[0].stuck = false;
  run_for(1ms);
  EXPECT_EQ(server->connections(), 9);
}

TEST_F(host_queues, a_connection_from_a_fixed_port_works_on_any_shard_and_leaves_no_trace) {
  start({.device = {.queues = 4, .has_rss = false}});
  listen(*server);
  for (unsigned shard = 0; shard != 4; ++shard) {
    connect(*client, server->address(), shard, 5000);
    EXPECT_TRUE(finish_talks());
    run_for(2min);
    EXPECT_FALSE(
        client->shared->flows.find_stray({client->address(), neighbour(2), 5000, service}));
  }
}

TEST_F(host_queues, a_stuck_shard_holds_only_so_many_of_anothers_packets) {
  constexpr std::size_t quarter = 250;
  start({}, {.device = {.queues = 2, .packets_per_queue = 4 * quarter}});
  listen(*server, 1);
  server->shards[1].stuck = true;
  segment ack{.path = {neighbour(99), server->address(), 1, service}, .flags = segment::ack};
  while (server->shared->flows.owner_of(ack.path) != 0) ++ack.path.local_port;
  const frame_bytes bytes = tcp_frame(link_to(*server), ack);
  const std::size_t sent = quarter + 100;
  for (std::size_t each = 0; each != sent; ++each) link->inject(bytes);
  run_for(1ms);
  EXPECT_EQ(server->count(shard_counter::forwarding_drops), 100);
  server->shards[1].stuck = false;
  run_for(1ms);
  EXPECT_EQ(server->count(shard_counter::resets_sent), quarter);
}

class host_shortage : public two_hosts {
 protected:
  void begin_transfer(const machine_options& options = {}) {
    start(options, options);
    link->set_filter({});
    bytes_each_way = 400'000;
    listen(*server);
    const talker& talking = connect(*client, server->address());
    ASSERT_TRUE(run_until([&] { return talking.received != 0; }));
  }
};

TEST_F(host_shortage, a_pool_that_runs_dry_pauses_sending_and_loses_nothing) {
  begin_transfer();
  client->switches.dry = true;
  run_for(5s);
  EXPECT_EQ(client->count(shard_counter::packet_shortages), 1);
  client->switches.dry = false;
  EXPECT_TRUE(finish_talks());
}

TEST_F(host_shortage, a_reader_that_keeps_every_buffer_is_lent_only_a_quarter_of_the_pool) {
  begin_transfer({.device = {.packets_per_queue = 128}});
  const std::uint64_t before = client->count(shard_counter::packets_lent);
  clients.front().hoarding = true;
  EXPECT_TRUE(finish_talks());
  EXPECT_EQ(client->count(shard_counter::packets_lent) - before, 32);
}

TEST_F(host_shortage, what_waits_for_a_slow_reader_is_copied) {
  reading_pause = 1ms;
  begin_transfer();
  EXPECT_TRUE(finish_talks());
  EXPECT_EQ(client->count(shard_counter::packets_lent), 0);
}

TEST_F(host_shortage, a_device_that_is_full_for_a_moment_loses_nothing) {
  begin_transfer();
  client->switches.full = true;
  run_for(100ms);
  client->switches.full = false;
  EXPECT_TRUE(finish_talks());
  EXPECT_EQ(client->count(shard_counter::retransmissions), 0);
}

TEST_F(host_shortage, a_device_that_is_full_for_seconds_is_like_a_broken_cable) {
  begin_transfer();
  client->switches.full = true;
  run_for(10s);
  client->switches.full = false;
  EXPECT_TRUE(finish_talks());
}

TEST_F(host_shortage, a_device_that_is_full_for_ever_ends_its_connections) {
  begin_transfer();
  client->switches.full = true;
  EXPECT_TRUE(run_until([&] { return client->stack().at_rest() && client->connections() == 0; }));
  EXPECT_NE(clients.front().failure, 0);
}

}  // namespace
}  // namespace pinshard::detail::native::test
