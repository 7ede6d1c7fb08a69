// The receiving side of a connection: ACKs, windows, timestamps, reassembly and SACK blocks.
#include "script.hpp"

#include <random>

namespace pinshard::detail::native::test {
namespace {

class tcp_receiving : public script {};

TEST_F(tcp_receiving, a_lone_segment_is_acknowledged_after_40_ms) {
  establish();
  EXPECT_EQ(answer({.size = 1000}), "");
  EXPECT_EQ(user->received, 1000);
  EXPECT_EQ(wait(39ms), "");
  EXPECT_EQ(wait(1ms), ". 1 ack 1001");
  EXPECT_EQ(wait(1h), "");
}

TEST_F(tcp_receiving, a_trickle_does_not_put_off_the_delayed_ack) {
  establish();
  answer({.size = 1});
  wait(30ms);
  answer({.number = 2, .size = 1});
  EXPECT_EQ(wait(10ms), ". 1 ack 3");
}

TEST_F(tcp_receiving, a_second_segment_is_acknowledged_in_the_same_turn) {
  establish();
  answer({.size = 1000});
  EXPECT_EQ(answer({.number = 1001, .size = 1000}), ". 1 ack 2001");
}

TEST_F(tcp_receiving, one_ack_serves_at_most_eight_segments_of_a_turn) {
  establish();
  for (std::uint32_t each = 0; each != 20; ++each)
    inject({.number = 1 + (each * 1000), .size = 1000});
  EXPECT_EQ(flush(), ". 1 ack 8001, . 1 ack 16001, . 1 ack 20001");
}

TEST_F(tcp_receiving, a_connection_that_is_not_yet_accepted_keeps_its_first_window) {
  listen();
  answer({.flags = syn, .number = 0});
  for (std::uint32_t each = 0; each != 80; ++each)
    answer({.number = 1 + (each * 1000), .size = 1000});
  EXPECT_EQ(tcp->find(path)->held(), 65'535);
  accept();
  user->read_held();
  EXPECT_EQ(flush(), ". 1 ack 65536");
  EXPECT_GT(last.window, 0);
}

TEST_F(tcp_receiving, a_shard_that_holds_too_much_closes_the_windows_of_those_who_do_not_read) {
  memory = queue_budget(1999);
  establish();
  user->reading = false;
  for (const std::uint32_t number : {1U, 1001U, 2001U}) inject({.number = number, .size = 1000});
  EXPECT_EQ(answer({.number = 3001, .size = 1000}), ". 1 ack 4001");
  EXPECT_EQ(answer({.number = 4001, .size = 1000}), ". 1 ack 4001");
  EXPECT_EQ(last.window, 0);
  EXPECT_EQ(tally[shard_counter::receive_shortages], 1);

  user->reading = true;
  user->read_held();
  EXPECT_EQ(flush(), ". 1 ack 4001");
  EXPECT_GT(last.window, 0);
  user->reading = false;
  inject({.number = 4001, .size = 1000});
  EXPECT_EQ(answer({.number = 5001, .size = 1000}), ". 1 ack 6001");
  user->abort();
  flush();
  EXPECT_EQ(memory.used(), 0);
}

TEST_F(tcp_receiving, a_request_and_its_reply_take_one_segment_each) {
  establish();
  inject({.size = 64});
  EXPECT_EQ(write(64), ". 1:65 ack 65");
  EXPECT_TRUE(last.has(segment::psh));
  answer({.number = 65, .size = 64, .ack = 65});
  wait(10ms);
  EXPECT_EQ(write(64), ". 65:129 ack 129");
  answer({.number = 129, .ack = 129});
  EXPECT_EQ(wait(1h), "");
}

TEST_F(tcp_receiving, old_data_is_acknowledged_at_once_and_only_its_new_part_is_taken) {
  establish();
  answer({.size = 100});
  EXPECT_EQ(answer({.size = 100}), ". 1 ack 101");
  answer({.number = 51, .size = 100});
  EXPECT_EQ(user->received, 150);
  EXPECT_EQ(answer({.flags = fin_ack, .size = 150}), ". 1 ack 152");
}

TEST_F(tcp_receiving, data_beyond_the_window_is_answered_and_not_kept) {
  establish();
  EXPECT_EQ(answer({.number = 70'000, .size = 10}), ". 1 ack 1");
}

TEST_F(tcp_receiving, both_kinds_of_keepalive_are_answered) {
  establish();
  EXPECT_EQ(answer({.number = 0}), ". 1 ack 1");
  EXPECT_EQ(answer({.number = 0, .size = 1}), ". 1 ack 1");
  EXPECT_EQ(user->received, 0);
}

TEST_F(tcp_receiving, the_window_is_scaled_after_the_handshake) {
  establish();
  write(1);
  EXPECT_EQ(last.window, socket_settings::usual_buffer >> 4U);
}

TEST_F(tcp_receiving, a_slow_reader_closes_the_window_and_reading_opens_it) {
  settings.receive_buffer = 4096;
  establish();
  user->reading = false;
  EXPECT_EQ(answer({.size = 3000}), ". 1 ack 3001");
  EXPECT_EQ(last.window, 1096);
  EXPECT_EQ(answer({.flags = fin_ack, .number = 3001, .size = 2000}), ". 1 ack 4097");
  EXPECT_EQ(last.window, 0);
  EXPECT_EQ(answer({.number = 4097, .size = 1}), ". 1 ack 4097");
  EXPECT_EQ(user->socket->held(), 4096);
  EXPECT_FALSE(user->socket->input_ended());
  user->read_held();
  EXPECT_EQ(flush(), ". 1 ack 4097");
  EXPECT_EQ(last.window, 4096);
}

TEST_F(tcp_receiving, what_was_offered_is_taken_though_scaling_has_rounded_the_window_down) {
  settings.receive_buffer = 65'536;
  establish();
  user->reading = false;
  answer({.size = 2000});
  EXPECT_EQ(last.window, 63'534 / 2);
  EXPECT_EQ(answer({.number = 2001, .size = 63'535}), ". 1 ack 65536");
}

TEST_F(tcp_receiving, a_little_room_is_not_offered) {
  settings.receive_buffer = 4096;
  establish();
  user->reading = false;
  answer({.size = 1});
  answer({.number = 2, .size = 4095});
  user->on_data(user->socket->take_held());
  EXPECT_EQ(flush(), "");
  answer({.number = 4096});
  EXPECT_EQ(last.window, 0);
}

TEST_F(tcp_receiving, a_closed_window_still_takes_an_ack_and_a_fin) {
  settings.receive_buffer = 4096;
  establish();
  user->reading = false;
  write(10);
  answer({.size = 4096});
  EXPECT_EQ(answer({.flags = fin_ack, .number = 4097, .ack = 11}), ". 11 ack 4098");
  EXPECT_EQ(user->socket->unacknowledged(), 0);
}

TEST_F(tcp_receiving, new_data_does_not_overtake_what_is_held) {
  establish();
  user->reading = false;
  answer({.size = 10});
  user->reading = true;
  answer({.number = 11, .size = 10});
  user->read_held();
  EXPECT_EQ(user->received, 20);
}

class tcp_timestamps : public script {
 protected:
  tcp_timestamps() {
    peer_stamps = true;
    establish();
  }
  const std::uint32_t start = tcp->now().value;
};

TEST_F(tcp_timestamps, ours_count_milliseconds_from_a_secret_start) {
  const std::uint32_t first = last_stamp();
  EXPECT_NE(first, start);
  EXPECT_EQ(last_echo(), start);
  wait(1234ms);
  write(1);
  EXPECT_EQ(last_stamp() - first, 1234);
}

TEST_F(tcp_timestamps, the_echo_is_of_the_oldest_unacknowledged_segment_or_of_a_filled_gap) {
  answer({.size = 900, .stamp = start + 1});
  answer({.number = 901, .size = 900, .stamp = start + 2});
  EXPECT_EQ(last_echo(), start + 1);
  answer({.number = 1901, .size = 100, .stamp = start + 4});
  EXPECT_EQ(last_echo(), start + 1);
  answer({.number = 1801, .size = 100, .stamp = start + 3});
  EXPECT_EQ(last_echo(), start + 3);
}

TEST_F(tcp_timestamps, a_segment_from_the_past_is_dropped_unless_it_is_a_reset) {
  EXPECT_EQ(answer({.size = 10, .stamp = start - 1}), ". 1 ack 1");
  EXPECT_EQ(user->received, 0);
  answer({.flags = rst, .stamp = start - 1});
  EXPECT_EQ(state(), tcp_state::closed);
}

TEST_F(tcp_timestamps, the_peers_clock_may_wrap) {
  for (std::uint32_t step = 1; step != 10; ++step) {
    answer({.number = step, .size = 1, .stamp = start + (step << 30U)});
    wait(40ms);
  }
  EXPECT_EQ(user->received, 9);
}

TEST_F(tcp_timestamps, after_24_idle_days_any_timestamp_is_believed) {
  wait(25 * 24h);
  answer({.size = 10});
  EXPECT_EQ(user->received, 10);
}

class tcp_reassembly : public script {};

TEST_F(tcp_reassembly, each_segment_after_a_gap_is_reported_at_once_and_newest_first) {
  establish();
  inject({.number = 101, .size = 100});
  EXPECT_EQ(answer({.number = 301, .size = 100}),
            ". 1 ack 1 sack 101:201, . 1 ack 1 sack 301:401 sack 101:201");
  answer({.number = 501, .size = 100});
  EXPECT_EQ(answer({.number = 701, .size = 100}),
            ". 1 ack 1 sack 701:801 sack 501:601 sack 301:401");
  EXPECT_EQ(answer({.number = 201, .size = 100}),
            ". 1 ack 1 sack 101:401 sack 701:801 sack 501:601");
  EXPECT_EQ(answer({.size = 100}), ". 1 ack 401 sack 701:801 sack 501:601");
  EXPECT_EQ(answer({.number = 351, .size = 400}), ". 1 ack 801");
  EXPECT_EQ(user->received, 800);
}

TEST_F(tcp_reassembly, a_fin_after_a_gap_takes_effect_when_that_is_filled) {
  establish();
  answer({.flags = fin_ack, .number = 11, .size = 10});
  EXPECT_FALSE(user->socket->input_ended());
  answer({.size = 10});
  EXPECT_EQ(last.acknowledges, peers_first + 22);
  EXPECT_EQ(state(), tcp_state::close_wait);
}

TEST_F(tcp_reassembly, what_lies_beyond_a_fin_is_forgotten) {
  const std::size_t allowance = tcp->reassembly_allowance();
  establish();
  answer({.number = 101, .size = 10});
  EXPECT_EQ(answer({.flags = fin_ack}), ". 1 ack 2");
  EXPECT_EQ(tcp->reassembly_allowance(), allowance);
}

TEST_F(tcp_reassembly, overlapping_pieces_in_any_order_give_the_stream) {
  const std::size_t allowance = tcp->reassembly_allowance();
  for (unsigned seed = 0; seed != 20; ++seed) {
    restart();
    establish();
    std::mt19937 random(seed);
    while (user->received < 5000) {
      const auto number = static_cast<std::uint32_t>(random() % 5300) - 300;
      inject({.number = number, .size = static_cast<std::uint32_t>(random() % 300)});
    }
    flush();
    answer({.number = user->received + 1, .size = 300});
    EXPECT_TRUE(user->intact) << "seed " << seed;
    EXPECT_EQ(tcp->reassembly_allowance(), allowance);
  }
}

TEST_F(tcp_reassembly, a_connection_keeps_only_so_many_pieces) {
  establish();
  for (std::uint32_t each = 1; each <= 300; ++each) answer({.number = 2 * each, .size = 1});
  EXPECT_EQ(tally[shard_counter::out_of_order_kept], reassembly::max_pieces);
  EXPECT_EQ(tally[shard_counter::out_of_order_drops], 300 - reassembly::max_pieces);
  EXPECT_EQ(answer({.size = 600}), ". 1 ack 601");
}

TEST_F(tcp_reassembly, a_shard_keeps_only_so_many_bytes_and_a_reset_gives_them_back) {
  restart({.reassembly_limit = 1500});
  establish();
  answer({.number = 1001, .size = 1000});
  EXPECT_EQ(answer({.number = 2001, .size = 1000}), ". 1 ack 1 sack 1001:2001");
  EXPECT_EQ(tally[shard_counter::out_of_order_drops], 1);
  answer({.flags = rst});
  EXPECT_EQ(tcp->reassembly_allowance(), 1500);
}

/// Segments that are near enough to what a connection expects to get past its checks.
class tcp_storm : public script {
 protected:
  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); }
  std::uint32_t around(std::uint32_t middle) {
    if (below(50) == 0) return static_cast<std::uint32_t>(random());
    return below(2) == 0 ? middle : middle + below(8000) - 2000;
  }

  void send_something() {
    const std::uint32_t acknowledged = user->written + 1 - user->socket->unacknowledged();
    from_peer made{.number = around(user->received + user->socket->held() + 1),
                   .size = below(2) * below(1500),
                   .ack = around(acknowledged),
                   .window = static_cast<std::uint16_t>(below(4) == 0 ? below(3) : random()),
                   .stamp = tcp->now().value + below(4)};
    if (below(100) == 0) made.flags = static_cast<std::uint8_t>(random());
    const std::size_t edges = std::size_t{2} * below(5);
    for (std::size_t at = 0; at != edges; at += 2) {
      made.sacks[at] = around(acknowledged + 1000);
      made.sacks[at + 1] = made.sacks[at] + below(3000);
    }
    inject(made);
  }

  void do_something() {
    const std::uint32_t choice = below(100);
    const std::uint32_t size = std::min(user->socket->send_room(), below(9000));
    if (choice < 10 && size != 0) user->write(size);
    if (choice / 5 == 2) user->read_held();
    if (choice == 15) user->reading = !user->reading;
    if (choice == 16) room = below(2) == 0 ? below(3) : SIZE_MAX;
    if (choice == 17) wait(below(700) * 1ms);
    if (choice == 18 && below(4) == 0) user->socket->end_output();
    if (choice == 19) {
      user->socket->on_too_large(our_first + around(user->written - 2000),
                                 static_cast<std::uint16_t>(below(1500)));
    }
    if (choice > 50) flush();
  }

  std::mt19937 random;
};

TEST_F(tcp_storm, a_connection_keeps_its_streams_intact_and_ends_once_it_is_closed) {
  for (unsigned seed = 0; seed != 100; ++seed) {
    SCOPED_TRACE(seed);
    random.seed(seed);
    settings = {.receive_buffer = 4096U << below(8),
                .send_buffer = 4096U << below(4),
                .keepalive_seconds = static_cast<std::uint16_t>(below(2)),
                .no_delay = below(2) == 0};
    peers_offer.sack_permitted = below(3) != 0;
    peer_stamps = below(2) == 0;
    establish();
    port.reset();
    for (int step = 0; step != 500 && state() != tcp_state::closed; ++step) {
      send_something();
      if (state() != tcp_state::closed) do_something();
    }
    room = SIZE_MAX;
    user->close();
    flush();
    wait(1h);
    ASSERT_TRUE(user->intact);
    ASSERT_EQ(tcp->connections(), 0);
    ASSERT_EQ(tcp->reassembly_allowance(), native_limits().reassembly_limit);
    restart();
  }
}

}  // namespace
}  // namespace pinshard::detail::native::test
