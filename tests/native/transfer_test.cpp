// Transfers both ways over a link with faults, checked byte for byte from many seeds.
#include "network.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace pinshard::detail::native::test {
namespace {

struct trial {
  link_faults faults{};
  std::uint32_t bytes = 60'000;
  socket_settings settings{};
  duration reading_pause{};
  simulated_device_options device{};
  unsigned connections = 2;
  /// If not, there is no SACK, no scaling and no timestamps.
  bool with_options = true;
};

struct outcome {
  bool operator==(const outcome&) const = default;

  duration took{};
  std::uint64_t packets = 0;
  std::uint64_t retransmissions = 0;
  std::uint64_t fast_recoveries = 0;
  std::uint64_t timeouts = 0;
};

/// Takes the client's SYNs off the link, and puts them back with only their MSS.
void strip_options(network& net) {
  std::vector<frame_bytes> stripped;
  net.link->set_filter([&](bytes_view bytes) {
    const reading<segment> syn = segment_in(bytes);
    if (!syn) return true;
    const segment plain{.path = reversed(syn->path),
                        .number = syn->number,
                        .window = syn->window,
                        .flags = segment::syn,
                        .offer = {.mss = syn->offer.mss}};
    stripped.push_back(tcp_frame(read_ethernet(bytes).value(), plain));
    return false;
  });
  net.run_until([&] { return stripped.size() == net.clients.size(); });
  net.link->set_filter({});
  for (const frame_bytes& each : stripped) net.link->inject(each);
}

outcome run(const trial& plan, std::uint64_t seed) {
  network net(seed);
  net.settings = plan.settings;
  net.bytes_each_way = plan.bytes;
  net.reading_pause = plan.reading_pause;
  machine& client = net.add_machine({.device = plan.device});
  machine& server = net.add_machine({.device = plan.device});
  net.listen(server);
  for (unsigned each = 0; each != plan.connections; ++each) {
    net.connect(client, server.address(), each % plan.device.queues);
  }
  // Losing three ARP requests in a row rightly fails a connect, so the faults begin after that.
  plan.with_options ? net.run_for(150us) : strip_options(net);
  net.link->set_faults(plan.faults);

  const time_point began = net.now;
  EXPECT_TRUE(net.finish_talks()) << "seed " << seed;
  const auto total = [&](shard_counter which) { return client.count(which) + server.count(which); };
  const outcome found{net.now - began, total(shard_counter::packets_sent),
                      total(shard_counter::retransmissions), total(shard_counter::fast_recoveries),
                      total(shard_counter::recovery_timeouts)};
  EXPECT_TRUE(net.run_until([&] { return client.connections() + server.connections() == 0; }))
      << "seed " << seed;
  EXPECT_EQ(client.stack().tcp().reassembly_allowance(), native_limits().reassembly_limit);
  return found;
}

/// PINSHARD_TEST_SEEDS asks for a longer search.
void run_seeds(const trial& plan) {
  const char* asked = std::getenv("PINSHARD_TEST_SEEDS");
  const std::uint64_t seeds = asked != nullptr ? std::strtoull(asked, nullptr, 10) : 12;
  for (std::uint64_t seed = 0; seed != seeds; ++seed) run(plan, seed);
}

constexpr socket_settings tiny_buffers{.receive_buffer = 4096, .send_buffer = 4096};
constexpr link_faults every_fault{.loss = 0.05,
                                  .duplication = 0.05,
                                  .corruption = 0.05,
                                  .delay = 1ms,
                                  .reordering = 0.2,
                                  .lateness = 5ms};

TEST(transfer, a_clean_link_is_filled_in_a_few_round_trips_with_nothing_sent_twice) {
  const outcome found = run({.faults = {.delay = 50ms}, .bytes = 1'000'000, .connections = 1}, 0);
  EXPECT_EQ(found.retransmissions, 0);
  EXPECT_LT(found.took, 1s);
}

TEST(transfer, empty_streams_end_under_loss) {
  run_seeds({.faults = {.loss = 0.2}, .bytes = 0, .connections = 1});
}

TEST(transfer, every_byte_arrives_under_2_percent_loss) {
  run_seeds({.faults = {.loss = 0.02, .delay = 1ms}});
}

TEST(transfer, every_byte_arrives_under_20_percent_loss) {
  run_seeds({.faults = {.loss = 0.2, .delay = 1ms}});
}

TEST(transfer, every_byte_arrives_once_when_frames_are_reordered_and_duplicated) {
  run_seeds({.faults = {.duplication = 0.2, .delay = 1ms, .reordering = 0.5, .lateness = 20ms}});
}

TEST(transfer, every_byte_arrives_under_every_fault_at_once) {
  run_seeds({.faults = every_fault});
}

TEST(transfer, every_byte_arrives_through_tiny_buffers_to_slow_readers) {
  run_seeds(
      {.faults = every_fault, .bytes = 30'000, .settings = tiny_buffers, .reading_pause = 300ms});
}

TEST(transfer, every_byte_arrives_when_scaled_windows_close_both_ways) {
  run_seeds({.faults = {.loss = 0.05, .delay = 1ms, .reordering = 0.3},
             .bytes = 200'000,
             .settings = {.receive_buffer = 70'001},
             .reading_pause = 500ms,
             .connections = 1});
}

TEST(transfer, every_byte_arrives_with_nagle_keepalive_and_segments_larger_than_the_buffers) {
  run_seeds({.faults = every_fault,
             .settings = {.receive_buffer = 4096, .keepalive_seconds = 60, .no_delay = false},
             .device = {.mtu = 9000}});
}

TEST(transfer, every_byte_arrives_on_several_queues_with_small_pools_and_no_rss) {
  run_seeds({.faults = every_fault,
             .bytes = 30'000,
             .device = {.queues = 3, .packets_per_queue = 64, .has_rss = false},
             .connections = 6});
}

TEST(transfer, every_byte_arrives_between_hosts_that_use_no_options) {
  run_seeds({.faults = every_fault, .with_options = false});
}

TEST(transfer, every_byte_arrives_when_window_updates_are_overtaken_both_ways) {
  run_seeds({.faults = {.loss = 0.1, .duplication = 0.3, .reordering = 0.5, .lateness = 20ms},
             .settings = {.receive_buffer = 4096},
             .reading_pause = 2ms,
             .with_options = false});
}

TEST(transfer, without_sack_most_losses_are_still_repaired_without_timeouts) {
  const outcome found = run({.faults = {.loss = 0.01, .delay = 1ms},
                             .bytes = 2'000'000,
                             .connections = 1,
                             .with_options = false},
                            1);
  EXPECT_LT(found.timeouts * 2, found.fast_recoveries);
}

TEST(transfer, a_loss_of_2_percent_is_mostly_repaired_without_timeouts_or_waste) {
  const outcome found =
      run({.faults = {.loss = 0.02, .delay = 1ms}, .bytes = 4'000'000, .connections = 1}, 1);
  EXPECT_GT(found.fast_recoveries, 50);
  EXPECT_LT(found.timeouts * 8, found.fast_recoveries);
  EXPECT_LT(found.retransmissions, found.packets / 40);
}

TEST(simulated_link, each_fault_happens_about_as_often_as_was_asked) {
  const auto arrivals = [](const link_faults& faults, shard_counter which) {
    network net;
    const machine& own = net.add_machine();
    net.link->set_faults(faults);
    const frame_bytes reset =
        tcp_frame({own.mac(), {2, 0, 0, 0, 0, 99}, ether_type::ip},
                  {.path = {neighbour(99), own.address(), 1, 2}, .flags = segment::rst});
    for (int each = 0; each != 1000; ++each) net.link->inject(reset);
    net.run_for(10ms);
    return static_cast<double>(own.count(which));
  };
  EXPECT_EQ(arrivals({.delay = 9ms}, shard_counter::packets_received), 1000);
  EXPECT_EQ(arrivals({.delay = 11ms}, shard_counter::packets_received), 0);
  EXPECT_NEAR(arrivals({.loss = 0.2}, shard_counter::packets_received), 800, 50);
  EXPECT_NEAR(arrivals({.duplication = 0.2}, shard_counter::packets_received), 1200, 50);
  EXPECT_NEAR(arrivals({.reordering = 0.4, .lateness = 20ms}, shard_counter::packets_received), 800,
              50);
  EXPECT_NEAR(arrivals({.corruption = 0.4}, shard_counter::bad_checksums), 200, 50);
  EXPECT_NEAR(arrivals({.corruption = 0.4}, shard_counter::malformed_packets), 200, 50);
}

TEST(transfer, the_same_seed_gives_the_same_run) {
  EXPECT_TRUE(run({.faults = every_fault}, 5) == run({.faults = every_fault}, 5));
  EXPECT_FALSE(run({.faults = every_fault}, 5) == run({.faults = every_fault}, 6));
}

}  // namespace
}  // namespace pinshard::detail::native::test
