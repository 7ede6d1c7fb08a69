// How a connection ends: FINs, TIME_WAIT, and resets that are real or forged.
#include "script.hpp"

#include <cerrno>

namespace pinshard::detail::native::test {
namespace {

using enum tcp_state;

class tcp_closing : public script {
 protected:
  void reach_time_wait() {
    establish();
    user->close();
    EXPECT_EQ(flush(), "F. 1 ack 1");
    EXPECT_EQ(answer({.flags = fin_ack, .ack = 2}), ". 2 ack 2");
  }
};

TEST_F(tcp_closing, who_ends_first_can_still_receive_and_then_waits_a_minute) {
  establish();
  EXPECT_EQ(end_output(), "F. 1 ack 1");
  EXPECT_EQ(state(), fin_wait_1);
  EXPECT_EQ(answer({.ack = 2}), "");
  EXPECT_EQ(wait(1h), "");
  EXPECT_EQ(state(), fin_wait_2);
  EXPECT_EQ(answer({.flags = fin_ack, .size = 10, .ack = 2}), ". 2 ack 12");
  EXPECT_EQ(user->received, 10);
  wait(59'999ms);
  EXPECT_EQ(state(), time_wait);
  wait(1ms);
  EXPECT_EQ(state(), closed);
  EXPECT_EQ(failure(), 0);
}

TEST_F(tcp_closing, who_ends_last_can_still_send_and_does_not_wait) {
  establish();
  EXPECT_EQ(answer({.flags = fin_ack}), ". 1 ack 2");
  EXPECT_EQ(state(), close_wait);
  EXPECT_TRUE(user->socket->input_ended());
  EXPECT_EQ(user->changes, 1);
  user->write(10);
  EXPECT_EQ(end_output(), "F. 1:11 ack 2");
  answer({.number = 2, .ack = 11});
  EXPECT_EQ(state(), last_ack);
  EXPECT_EQ(wait(200ms), "F. 11 ack 2");
  answer({.number = 2, .ack = 12});
  EXPECT_EQ(state(), closed);
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_closing, both_sides_may_close_at_once) {
  establish();
  end_output();
  EXPECT_EQ(answer({.flags = fin_ack}), ". 2 ack 2");
  EXPECT_EQ(state(), closing);
  EXPECT_EQ(answer({.number = 2, .ack = 2}), "");
  EXPECT_EQ(state(), time_wait);
}

TEST_F(tcp_closing, a_fin_waits_for_the_data_before_it) {
  establish();
  answer({.window = 1000});
  user->write(1500);
  user->close();
  EXPECT_EQ(flush(), ". 1:1001 ack 1");
  EXPECT_EQ(answer({.ack = 1001}), "F. 1001:1501 ack 1");
}

TEST_F(tcp_closing, nothing_is_taken_after_a_fin) {
  establish();
  answer({.flags = fin_ack});
  answer({.number = 2, .size = 10});
  EXPECT_EQ(user->received, 0);
  EXPECT_EQ(answer({.flags = fin_ack}), ". 1 ack 2");
}

TEST_F(tcp_closing, a_repeated_fin_is_acknowledged_and_restarts_time_wait) {
  reach_time_wait();
  wait(50s);
  EXPECT_EQ(answer({.flags = fin_ack, .ack = 2}), ". 2 ack 2");
  wait(59s);
  EXPECT_EQ(tcp->connections(), 1);
  EXPECT_TRUE(tcp->at_rest());
  wait(1s);
  EXPECT_EQ(tcp->connections(), 0);
  EXPECT_TRUE(tcp->at_rest());
}

TEST_F(tcp_closing, neither_a_reset_nor_an_old_syn_ends_time_wait) {
  reach_time_wait();
  EXPECT_EQ(answer({.flags = rst, .number = 2}), "");
  EXPECT_EQ(answer({.flags = syn, .number = 0}), ". 2 ack 2");
  EXPECT_EQ(tcp->find(path)->state(), time_wait);
}

TEST_F(tcp_closing, a_syn_with_a_higher_number_reuses_a_flow_in_time_wait) {
  reach_time_wait();
  EXPECT_EQ(answer({.flags = syn, .number = 500}), "S. 0 ack 501");
  EXPECT_EQ(tcp->connections(), 1);
}

TEST_F(tcp_closing, a_flow_that_is_reused_starts_beyond_the_old_stream) {
  // Sent far faster than the clock of initial numbers runs.
  establish();
  EXPECT_EQ(write(1000), ". 1:1001 ack 1");
  user->close();
  EXPECT_EQ(flush(), "F. 1001 ack 1");
  EXPECT_EQ(answer({.flags = fin_ack, .ack = 1002}), ". 1002 ack 2");
  const sequence old_end = our_first + 1002;
  EXPECT_EQ(answer({.flags = syn, .number = 500}), "S. 0 ack 501");
  EXPECT_GE(our_first, old_end);
}

TEST_F(tcp_closing, a_syn_with_timestamps_may_reuse_a_flow_that_had_none) {
  reach_time_wait();
  peer_stamps = true;
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
}

TEST_F(tcp_closing, with_timestamps_it_is_they_that_decide_on_reuse) {
  peer_stamps = true;
  reach_time_wait();
  const std::uint32_t clock = tcp->now().value;
  EXPECT_EQ(answer({.flags = syn, .number = 500, .stamp = clock - 1}), ". 2 ack 2");
  EXPECT_EQ(answer({.flags = syn, .number = 0, .stamp = clock + 1}), "S. 0 ack 1");
}

TEST_F(tcp_closing, beyond_the_limit_time_wait_is_skipped_but_the_last_ack_is_sent) {
  restart({.max_time_wait = 1});
  reach_time_wait();
  ++path.remote_port;
  reach_time_wait();
  EXPECT_EQ(tcp->connections(), 1);
  EXPECT_EQ(tally[shard_counter::time_wait_skips], 1);
}

TEST_F(tcp_closing, an_orphan_waits_only_a_minute_for_the_peers_fin) {
  establish();
  user->close();
  flush();
  answer({.ack = 2});
  wait(59s);
  EXPECT_EQ(tcp->connections(), 1);
  wait(1s);
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_closing, closing_with_unread_input_resets) {
  establish();
  user->reading = false;
  answer({.size = 10});
  user->close();
  EXPECT_EQ(flush(), "R. 1 ack 11");
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_closing, data_for_an_orphan_is_reset) {
  establish();
  user->close();
  flush();
  EXPECT_EQ(answer({.size = 10}), "R. 2 ack 1");
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_closing, a_reset_waits_for_room_on_the_link) {
  establish();
  room = 0;
  user->abort();
  EXPECT_EQ(flush(), "");
  room = 1;
  EXPECT_EQ(flush(), "R. 1 ack 1");
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_closing, what_was_held_can_be_read_after_a_reset) {
  establish();
  user->reading = false;
  answer({.size = 10});
  EXPECT_EQ(answer({.flags = rst, .number = 11}), "");
  EXPECT_EQ(failure(), ECONNRESET);
  user->read_held();
  EXPECT_EQ(user->received, 10);
  EXPECT_EQ(wait(1h), "");
}

TEST_F(tcp_closing, a_reset_ends_each_of_the_closing_states) {
  for (const tcp_state wanted : {close_wait, last_ack, fin_wait_1, fin_wait_2, closing}) {
    restart();
    establish();
    if (wanted == close_wait || wanted == last_ack) answer({.flags = fin_ack});
    if (wanted != close_wait) end_output();
    if (wanted == fin_wait_2) answer({.ack = 2});
    if (wanted == closing) answer({.flags = fin_ack});
    EXPECT_EQ(state(), wanted);
    answer({.flags = rst, .number = user->socket->input_ended() ? 2U : 1U});
    EXPECT_EQ(failure(), wanted == close_wait ? EPIPE : ECONNRESET);
    EXPECT_EQ(tcp->connections(), 0);
  }
}

TEST_F(tcp_closing, a_stopping_engine_does_not_wait_long_for_a_fin_to_be_acknowledged) {
  establish();
  tcp->begin_stop();
  end_output();
  EXPECT_EQ(silences(99), (milliseconds_list{200, 400, 800}));
  EXPECT_TRUE(tcp->at_rest());
}

// RFC 5961.
class tcp_forgery : public script {
 protected:
  tcp_forgery() { establish(); }
};

TEST_F(tcp_forgery, a_reset_is_challenged_within_the_window_and_ignored_beyond_it) {
  EXPECT_EQ(answer({.flags = rst, .number = 2}), ". 1 ack 1");
  EXPECT_EQ(answer({.flags = rst, .number = 0}), "");
  EXPECT_EQ(answer({.flags = rst, .number = 1'000'000}), "");
  EXPECT_EQ(state(), established);
}

TEST_F(tcp_forgery, a_syn_is_challenged_whatever_its_number) {
  EXPECT_EQ(answer({.flags = syn}), ". 1 ack 1");
  EXPECT_EQ(answer({.flags = syn_ack, .size = 5}), ". 1 ack 1");
  EXPECT_EQ(answer({.flags = syn, .number = 1'000'000}), ". 1 ack 1");
  EXPECT_EQ(state(), established);
  EXPECT_EQ(user->received, 0);
}

TEST_F(tcp_forgery, data_is_dropped_if_its_ack_is_missing_ahead_or_far_behind) {
  EXPECT_EQ(answer({.flags = 0, .size = 10}), "");
  EXPECT_EQ(answer({.size = 10, .ack = 2}), ". 1 ack 1");
  EXPECT_EQ(answer({.size = 10, .ack = -60'000U}), ". 1 ack 1");
  EXPECT_EQ(user->received, 0);
  answer({.size = 10, .ack = -59'999U});
  EXPECT_EQ(user->received, 10);
}

TEST_F(tcp_forgery, challenges_are_limited_in_rate) {
  for (int each = 0; each != 100; ++each) answer({.flags = rst, .number = 2});
  EXPECT_EQ(tally[shard_counter::challenge_acks], 4);
  wait(128ms);
  EXPECT_EQ(answer({.flags = rst, .number = 2}), ". 1 ack 1");
}

}  // namespace
}  // namespace pinshard::detail::native::test
