// The sending side of a connection: windows, timers and the path's MTU.
#include "script.hpp"

#include <cerrno>

namespace pinshard::detail::native::test {
namespace {

class tcp_sending : public script {};

TEST_F(tcp_sending, the_writes_of_one_turn_share_segments) {
  establish();
  user->write(600);
  EXPECT_EQ(write(600), ". 1:1001 ack 1, . 1001:1201 ack 1");
  EXPECT_EQ(write(1), ". 1201:1202 ack 1");
}

TEST_F(tcp_sending, a_tight_budget_leaves_little_room_and_says_when_there_is_more) {
  memory = queue_budget(4000);
  establish();
  write(9000);
  EXPECT_EQ(user->socket->send_room(), 0);
  user->socket->await_room();
  const unsigned changes = user->changes;
  answer({.ack = 501});
  EXPECT_EQ(user->changes, changes);
  answer({.ack = 5501});
  EXPECT_EQ(user->changes, changes + 1);
  EXPECT_EQ(user->socket->send_room(), 4000 - 3500);
  answer({.ack = 9001});
  EXPECT_EQ(user->socket->send_room(), settings.send_buffer);
}

TEST_F(tcp_sending, what_a_withdrawn_window_cut_off_is_sent_again_as_soon_as_it_opens) {
  establish();
  write(2000);
  EXPECT_EQ(answer({.ack = 1001, .window = 0}), "");
  EXPECT_EQ(silences(3), (milliseconds_list{200, 400, 800}));
  EXPECT_EQ(answer({.ack = 1001, .window = 0}), "");
  EXPECT_EQ(answer({.ack = 1001, .window = 4000}), ". 1001:2001 ack 1");
  EXPECT_EQ(silences(1), milliseconds_list{200});
}

TEST_F(tcp_sending, the_next_expected_number_sets_the_window_though_later_ones_have_come) {
  establish();
  answer({.number = 1001, .size = 1000, .window = 0});
  EXPECT_EQ(write(10), "");
  EXPECT_EQ(answer({.number = 1, .window = 4000}), ". 1:11 ack 1");
}

TEST_F(tcp_sending, an_ack_is_repeated_once_its_number_turns_out_to_have_lagged) {
  establish();
  write(2000);
  EXPECT_EQ(answer({.size = 2000, .window = 0}), ". 1 ack 2001");
  EXPECT_EQ(answer({.number = 2001, .ack = 2001}), ". 2001 ack 2001");
}

// The peer numbers all that it sends from where it heard our window close, whatever we took since.
TEST_F(tcp_sending, when_both_windows_have_shrunk_an_ack_counts_though_its_number_lags) {
  establish();
  write(2000);
  inject({.size = 1000, .window = 0});
  inject({.number = 1000 - settings.receive_buffer, .ack = 1001, .window = 0});
  EXPECT_EQ(user->socket->unacknowledged(), 2000);
  inject({.number = 1, .ack = 1001, .window = 0});
  EXPECT_EQ(user->socket->unacknowledged(), 1000);
  inject({.number = 1, .size = 1000, .ack = 2001});
  EXPECT_EQ(user->socket->unacknowledged(), 0);
}

TEST_F(tcp_sending, nagle_holds_a_small_segment_until_all_is_acknowledged_or_it_is_turned_off) {
  settings.no_delay = false;
  establish();
  EXPECT_EQ(write(10), ". 1:11 ack 1");
  EXPECT_EQ(write(10), "");
  EXPECT_EQ(write(1000), ". 11:1011 ack 1");
  EXPECT_EQ(answer({.ack = 1011}), ". 1011:1021 ack 1");
  EXPECT_EQ(write(10), "");
  user->socket->set_no_delay(true);
  EXPECT_EQ(flush(), ". 1021:1031 ack 1");
}

TEST_F(tcp_sending, the_peers_window_is_scaled_except_in_its_syn) {
  peers_offer.window_scale = 3;
  connect();
  answer({.flags = syn_ack, .number = 0, .window = 1000});
  EXPECT_EQ(write(9000), ". 1:1001 ack 1");
  EXPECT_EQ(answer({.ack = 1001, .window = 250}), ". 1001:2001 ack 1, . 2001:3001 ack 1");
}

TEST_F(tcp_sending, an_older_segment_does_not_set_the_window) {
  establish();
  answer({.number = 21, .size = 10, .window = 0});
  answer({.number = 11, .size = 10, .window = 5000});
  EXPECT_EQ(write(10), "");
}

TEST_F(tcp_sending, a_silly_window_is_used_only_after_a_timeout) {
  establish();
  answer({.window = 100});
  EXPECT_EQ(write(1000), "");
  EXPECT_EQ(wait(200ms), ". 1:101 ack 1");
}

TEST_F(tcp_sending, a_closed_window_is_probed_for_as_long_as_the_peer_answers) {
  establish();
  answer({.window = 0});
  EXPECT_EQ(write(10), "");
  EXPECT_EQ(wait(200ms), ". 0 ack 1");
  EXPECT_EQ(silences(3), (milliseconds_list{400, 800, 1600}));
  for (int probe = 0; probe != 50; ++probe) {
    answer({.window = 0});
    ASSERT_EQ(silences(1).size(), 1);
  }
  EXPECT_EQ(answer({}), ". 1:11 ack 1");
  EXPECT_EQ(silences(1), milliseconds_list{200});
}

TEST_F(tcp_sending, probes_that_go_unanswered_end_the_connection) {
  establish();
  answer({.window = 0});
  write(10);
  wait(1h);
  EXPECT_EQ(failure(), ETIMEDOUT);
}

TEST_F(tcp_sending, an_orphan_does_not_probe_for_ever) {
  establish();
  answer({.window = 0});
  write(10);
  user->close();
  for (int probe = 0; probe != 16; ++probe) {
    answer({.window = 0});
    silences(1);
  }
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_sending, a_window_that_is_taken_back_does_not_end_the_connection) {
  establish();
  write(2000);
  for (int probe = 0; probe != 30; ++probe) {
    answer({.window = 0});
    silences(1);
  }
  EXPECT_EQ(answer({.size = 2000, .window = 0}), ". 1 ack 2001");
  answer({.number = 2001, .ack = 2001});
  EXPECT_EQ(state(), tcp_state::established);
}

// The peer still takes all that it once offered (RFC 7323, section 2.4), so it has had 1,024 bytes.
TEST_F(tcp_sending, an_ack_keeps_its_number_when_the_window_was_only_rounded_down) {
  peers_offer.window_scale = 7;
  establish();
  answer({.window = 8});
  write(1024);
  answer({.ack = 1001, .window = 0});
  EXPECT_EQ(answer({.size = 2000, .ack = 1001, .window = 0}), ". 1025 ack 2001");
}

TEST_F(tcp_sending, a_segment_outside_the_window_acknowledges_nothing) {
  establish();
  answer({.size = 2000});
  write(20);
  EXPECT_EQ(answer({.number = 1001, .ack = 21}), ". 21 ack 2001");
  EXPECT_EQ(answer({.number = 1'000'000, .ack = 21}), ". 21 ack 2001");
  EXPECT_EQ(user->socket->unacknowledged(), 20);
}

TEST_F(tcp_sending, a_writer_hears_when_a_quarter_of_its_buffer_is_free) {
  settings.send_buffer = 8000;
  establish();
  write(8000);
  EXPECT_EQ(user->socket->send_room(), 0);
  answer({.ack = 1001});
  EXPECT_EQ(user->changes, 0);
  answer({.ack = 2001});
  EXPECT_EQ(user->changes, 1);
  EXPECT_EQ(user->socket->send_room(), 2000);
}

TEST_F(tcp_sending, a_full_link_delays_segments_and_that_is_no_loss) {
  establish();
  room = 1;
  EXPECT_EQ(write(2000), ". 1:1001 ack 1");
  answer({.ack = 1001});
  wait(10s);
  room = 9;
  EXPECT_EQ(flush(), ". 1001:2001 ack 1");
  EXPECT_EQ(tally[shard_counter::retransmissions], 0);
}

TEST_F(tcp_sending, keepalive_probes_after_a_silence_and_gives_up_after_three) {
  settings.keepalive_seconds = 30;
  establish();
  wait(20s);
  answer({});
  EXPECT_EQ(wait(29'999ms), "");
  EXPECT_EQ(wait(1ms), ". 0 ack 1");
  answer({});
  EXPECT_EQ(silences(99), (milliseconds_list{30'000, 10'000, 10'000, 10'000}));
  EXPECT_TRUE(last.has(rst));
  EXPECT_EQ(failure(), ETIMEDOUT);
}

TEST_F(tcp_sending, a_routers_report_makes_segments_smaller_at_once) {
  peers_offer.mss = 1460;
  establish();
  write(2000);
  user->socket->on_too_large(our_first + 1, 1040);
  EXPECT_EQ(flush(), ". 1:1001 ack 1, . 1001:2001 ack 1");
  EXPECT_EQ(tally[shard_counter::path_mtu_cuts], 1);
}

TEST_F(tcp_sending, a_report_must_quote_what_is_in_flight_and_can_only_lower_the_mtu_to_576) {
  establish();
  write(1000);
  user->socket->on_too_large(our_first, 600);
  user->socket->on_too_large(our_first + 1001, 600);
  user->socket->on_too_large(our_first + 1, 9000);
  EXPECT_EQ(flush(), "");
  user->socket->on_too_large(our_first + 1, 68);
  EXPECT_EQ(flush(), ". 1:537 ack 1, . 537:1001 ack 1");
}

// RFC 6298.
class tcp_timeout : public script {
 protected:
  void connect_in(duration round_trip) {
    connect();
    wait(round_trip);
    answer({.flags = syn_ack, .number = 0});
  }
};

TEST_F(tcp_timeout, the_first_measurement_gives_three_times_the_round_trip) {
  connect_in(400ms);
  write(10);
  EXPECT_EQ(wait(1199ms), "");
  EXPECT_EQ(wait(1ms), ". 1:11 ack 1");
}

TEST_F(tcp_timeout, later_measurements_are_smoothed) {
  connect_in(400ms);
  write(10);
  wait(800ms);
  answer({.ack = 11});
  write(10);
  EXPECT_EQ(silences(1), milliseconds_list{450 + (4 * 250)});
}

TEST_F(tcp_timeout, it_doubles_up_to_a_minute_and_the_sixteenth_ends_the_connection) {
  establish();
  write(10);
  EXPECT_EQ(silences(99),
            (milliseconds_list{200, 400, 800, 1600, 3200, 6400, 12'800, 25'600, 51'200, 60'000,
                               60'000, 60'000, 60'000, 60'000, 60'000, 60'000}));
  EXPECT_TRUE(last.has(rst));
  EXPECT_EQ(failure(), ETIMEDOUT);
  EXPECT_EQ(tally[shard_counter::retransmissions], 15);
}

TEST_F(tcp_timeout, an_ack_of_new_data_restarts_the_timer_and_a_write_does_not) {
  establish();
  write(10);
  write(10);
  wait(80ms);
  answer({.ack = 11});
  wait(100ms);
  write(10);
  EXPECT_EQ(silences(1), milliseconds_list{10 + 200 - 100});
}

TEST_F(tcp_timeout, a_segment_that_was_sent_twice_is_not_measured_and_the_backoff_stays) {
  establish();
  write(10);
  wait(599ms);
  answer({.ack = 11});
  write(10);
  EXPECT_EQ(silences(1), milliseconds_list{400});
  answer({.ack = 21});
  write(10);
  answer({.ack = 31});
  write(10);
  EXPECT_EQ(silences(1), milliseconds_list{200});
}

TEST_F(tcp_timeout, timestamps_let_a_second_copy_be_measured) {
  peer_stamps = true;
  establish();
  write(10);
  silences(3);
  answer({.ack = 11});
  write(10);
  EXPECT_EQ(silences(1), milliseconds_list{200});
}

TEST_F(tcp_timeout, after_a_lost_syn_it_is_three_seconds_until_there_is_a_measurement) {
  connect_in(1100ms);
  write(10);
  EXPECT_EQ(silences(2), (milliseconds_list{3000, 6000}));
}

TEST_F(tcp_timeout, timers_are_not_upset_when_the_count_of_milliseconds_wraps) {
  time_point wrap;
  for (const duration before : {20ms, 100ms, 500ms, 30'000ms}) {
    wrap += 0x1'0000'0000ms;
    now = wrap - before;
    peer_stamps = true;
    restart();
    establish();
    answer({.size = 1});
    EXPECT_EQ(silences(1), milliseconds_list{40});
    end_output();
    EXPECT_EQ(silences(2), (milliseconds_list{200, 400}));
    answer({.flags = fin_ack, .number = 2, .ack = 2});
    wait(59s);
    EXPECT_EQ(state(), tcp_state::time_wait);
    wait(1s);
    EXPECT_EQ(state(), tcp_state::closed);
  }
}

}  // namespace
}  // namespace pinshard::detail::native::test
