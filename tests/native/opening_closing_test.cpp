// TCP's states and the ways between them, resets, and the defences of a listening port.
#include "script.hpp"

#include <cerrno>
#include <set>

namespace pinshard::detail::native::test {
namespace {

using enum tcp_state;

class tcp_opening : public script {};

TEST_F(tcp_opening, a_connection_can_be_accepted_once_its_handshake_is_complete) {
  listen();
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
  EXPECT_EQ(last.offer.mss, 1460);
  EXPECT_EQ(last.offer.window_scale, 4);
  EXPECT_TRUE(last.offer.sack_permitted);
  EXPECT_EQ(last.window, 65'535);
  EXPECT_FALSE(port->has_ready());
  EXPECT_EQ(answer({}), "");
  ASSERT_TRUE(port->has_ready());
  accept();
  EXPECT_EQ(state(), established);
  EXPECT_EQ(timers.next_deadline(), never);
}

TEST_F(tcp_opening, a_client_offers_every_option_and_acknowledges_the_answer) {
  EXPECT_EQ(connect(), "S 0");
  EXPECT_TRUE(last.stamps && last.offer.window_scale && last.offer.sack_permitted);
  EXPECT_EQ(state(), syn_sent);
  EXPECT_EQ(user->socket->send_room(), 0);
  EXPECT_EQ(answer({.flags = syn_ack, .number = 0}), ". 1 ack 1");
  EXPECT_EQ(state(), established);
  EXPECT_EQ(user->changes, 1);
  EXPECT_EQ(answer({.flags = syn_ack, .number = 0}), ". 1 ack 1");
}

TEST_F(tcp_opening, a_peer_that_offers_nothing_gets_no_options_and_536_bytes) {
  peers_offer = {};
  establish();
  EXPECT_FALSE(last.stamps || last.offer.window_scale || last.offer.sack_permitted);
  EXPECT_EQ(write(600), ". 1:537 ack 1, . 537:601 ack 1");
  EXPECT_EQ(last.window, 65'535);
  EXPECT_EQ(answer({.number = 11, .size = 10}), ". 601 ack 1");
}

TEST_F(tcp_opening, segments_fit_both_the_link_and_the_timestamps) {
  peers_offer.mss = 9000;
  peer_stamps = true;
  establish();
  EXPECT_EQ(write(1449), ". 1:1449 ack 1, . 1449:1450 ack 1");
}

TEST_F(tcp_opening, an_absurd_mss_or_window_scale_is_brought_within_bounds) {
  peers_offer = {.mss = 1, .window_scale = 200};
  establish();
  answer({.window = 1});
  EXPECT_EQ(write(100), ". 1:89 ack 1, . 89:101 ack 1");
}

TEST_F(tcp_opening, both_sides_may_open_at_once) {
  connect();
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
  EXPECT_EQ(state(), syn_received);
  EXPECT_EQ(answer({.flags = syn_ack, .number = 0}), ". 1 ack 1");
  EXPECT_EQ(state(), established);
}

TEST_F(tcp_opening, a_reset_refuses_a_client_only_if_it_acknowledges_the_syn) {
  connect();
  EXPECT_EQ(answer({.flags = rst}), "");
  EXPECT_EQ(answer({.flags = rst_ack, .ack = 2}), "");
  EXPECT_EQ(state(), syn_sent);
  EXPECT_EQ(answer({.flags = rst_ack}), "");
  EXPECT_EQ(failure(), ECONNREFUSED);
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_opening, an_ack_of_something_else_is_reset_and_the_handshake_goes_on) {
  connect();
  EXPECT_EQ(answer({.flags = syn_ack, .number = 0, .ack = 77}), "R 77");
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
  EXPECT_EQ(answer({.ack = 0}), "R 0");
  EXPECT_EQ(answer({}), "");
  EXPECT_EQ(state(), established);
}

TEST_F(tcp_opening, a_client_repeats_its_syn_with_backoff_and_then_gives_up) {
  connect();
  EXPECT_EQ(silences(99), (milliseconds_list{1000, 2000, 4000, 8000, 16'000, 32'000, 60'000}));
  EXPECT_EQ(failure(), ETIMEDOUT);
}

TEST_F(tcp_opening, a_half_open_connection_is_answered_again_and_then_forgotten) {
  listen();
  answer({.flags = syn, .number = 0});
  const sequence first = our_first;
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
  EXPECT_EQ(our_first, first);
  EXPECT_EQ(silences(99), (milliseconds_list{1000, 2000, 4000, 8000, 16'000}));
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_opening, a_reset_returns_a_half_open_connection_to_listening) {
  listen(1);
  answer({.flags = syn, .number = 0});
  EXPECT_EQ(answer({.flags = rst}), "");
  EXPECT_EQ(tcp->connections(), 0);
  answer({.flags = syn, .number = 0});
  EXPECT_EQ(tally[counter::syn_cookies_sent], 0);
}

TEST_F(tcp_opening, what_comes_before_the_accept_is_kept) {
  listen();
  EXPECT_EQ(answer({.flags = syn, .number = 0, .size = 5}), "S. 0 ack 1");
  EXPECT_EQ(answer({.flags = fin_ack, .size = 10}), ". 1 ack 12");
  accept();
  user->read_held();
  EXPECT_EQ(user->received, 10);
  EXPECT_EQ(state(), close_wait);
}

TEST_F(tcp_opening, a_closed_port_resets_everything_but_a_reset) {
  EXPECT_EQ(answer({.flags = syn, .number = 0, .size = 3}), "R. 0 ack 4");
  EXPECT_EQ(answer({.ack = 55}), "R 55");
  EXPECT_EQ(answer({.flags = rst}), "");
  EXPECT_EQ(tally[counter::resets_sent], 2);
}

TEST_F(tcp_opening, a_listening_port_resets_an_ack_and_ignores_other_nonsense) {
  listen();
  EXPECT_EQ(answer({.ack = 55}), "R 55");
  EXPECT_EQ(answer({.flags = syn_ack, .ack = 55}), "R 55");
  EXPECT_EQ(answer({.flags = syn | rst}), "");
  EXPECT_EQ(answer({.flags = syn | segment::fin}), "");
  EXPECT_EQ(answer({.flags = 0}), "");
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_opening, a_port_that_stops_listening_resets_what_it_has_not_handed_out) {
  listen();
  answer({.flags = syn, .number = 0});
  answer({});
  ++path.remote_port;
  answer({.flags = syn, .number = 0});
  port.reset();
  flush();
  EXPECT_EQ(tally[counter::resets_sent], 2);
  EXPECT_EQ(tcp->connections(), 0);
}

TEST_F(tcp_opening, a_handshake_waits_while_too_many_are_unaccepted) {
  listen(1);
  answer({.flags = syn, .number = 0});
  const sequence waiting = our_first;
  for (int more = 0; more != 2; ++more) {
    ++path.remote_port;
    answer({.flags = syn, .number = 0});
    answer({});
  }
  ++path.remote_port;
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "");
  path.remote_port -= 3;
  our_first = waiting;
  EXPECT_EQ(answer({}), "");
  EXPECT_EQ(tally[counter::backlog_drops], 2);
  accept();
  answer({});
  EXPECT_EQ(tcp->find(path)->state(), established);
}

TEST_F(tcp_opening, a_full_engine_ignores_a_syn) {
  restart({.connections = 1});
  establish();
  ++path.remote_port;
  EXPECT_EQ(answer({.flags = syn, .number = 0}), "");
}

TEST_F(tcp_opening, initial_numbers_depend_on_the_flow_and_the_key_and_rise_with_time) {
  const secrets& keys = tcp->keys();
  EXPECT_EQ(keys.initial_sequence(path, now + 1s) - keys.initial_sequence(path, now), 250'000);
  EXPECT_NE(secrets({3, 4}).initial_sequence(path, now), keys.initial_sequence(path, now));
  listen(1000);
  std::set<std::uint32_t> steps;
  for (int each = 0; each != 200; ++each, ++path.remote_port) {
    const sequence before = our_first;
    answer({.flags = syn, .number = 0});
    steps.insert(our_first - before);
  }
  EXPECT_EQ(steps.size(), 200);
}

TEST_F(tcp_opening, an_unreachable_report_ends_only_a_handshake_whose_number_it_quotes) {
  connect();
  user->socket->on_undeliverable(our_first + 1, EHOSTUNREACH);
  EXPECT_EQ(state(), syn_sent);
  user->socket->on_undeliverable(our_first, EHOSTUNREACH);
  EXPECT_EQ(failure(), EHOSTUNREACH);
  restart();
  establish();
  write(10);
  user->socket->on_undeliverable(our_first + 1, EHOSTUNREACH);
  EXPECT_EQ(state(), established);
}

class tcp_cookies : public script {
 protected:
  /// Fills the backlog, and gets a cookie for another flow.
  void get_cookie() {
    listen(1);
    answer({.flags = syn, .number = 0});
    ++path.remote_port;
    EXPECT_EQ(answer({.flags = syn, .number = 0}), "S. 0 ack 1");
    EXPECT_EQ(tcp->find(path), nullptr);
  }
};

TEST_F(tcp_cookies, a_flood_leaves_only_the_backlog_half_open_and_a_real_peer_gets_in) {
  listen(8);
  for (int each = 0; each != 2000; ++each, ++path.remote) answer({.flags = syn, .number = 0});
  EXPECT_EQ(tcp->connections(), 8);
  EXPECT_EQ(tally[counter::syn_cookies_sent], 1992);
  answer({.flags = syn, .number = 0});
  EXPECT_EQ(answer({}), "");
  EXPECT_TRUE(port->has_ready());
  EXPECT_EQ(tally[counter::syn_cookies_taken], 1);
}

TEST_F(tcp_cookies, a_cookie_remembers_the_options) {
  peers_offer = {.mss = 1400, .window_scale = 7, .sack_permitted = true};
  peer_stamps = true;
  get_cookie();
  answer({.size = 10, .window = 22});
  accept();
  EXPECT_EQ(user->socket->held(), 10);
  EXPECT_EQ(write(5000), ". 1:1369 ack 11, . 1369:2737 ack 11");
  EXPECT_EQ(answer({.number = 21, .size = 5, .window = 22}), ". 2737 ack 11 sack 21:26");
}

TEST_F(tcp_cookies, a_cookie_with_any_bit_changed_or_from_another_flow_opens_nothing) {
  get_cookie();
  for (unsigned bit = 0; bit != 32; ++bit) {
    answer({.ack = ((our_first.value ^ (1U << bit)) - our_first.value) + 1});
  }
  answer({.number = 2});
  ++path.remote;
  answer({});
  EXPECT_EQ(tally[counter::syn_cookies_taken], 0);
  EXPECT_FALSE(port->has_ready());
}

TEST_F(tcp_cookies, a_cookie_is_good_for_a_minute) {
  get_cookie();
  const sequence cookie = our_first;
  wait(64s);
  our_first = cookie;
  EXPECT_EQ(answer({}), "");
  EXPECT_TRUE(port->has_ready());
}

TEST_F(tcp_cookies, a_cookie_expires_even_while_others_are_being_sent) {
  get_cookie();
  const sequence cookie = our_first;
  const flow first = path;
  wait(129s);
  for (int each = 0; each != 2; ++each) {
    ++path.remote;
    answer({.flags = syn, .number = 0});
  }
  path = first;
  our_first = cookie;
  answer({});
  EXPECT_FALSE(port->has_ready());
}

TEST_F(tcp_cookies, an_ack_of_no_connection_is_reset_again_once_no_cookie_is_out) {
  get_cookie();
  wait(130s);
  EXPECT_EQ(answer({}), "R 1");
}

TEST_F(tcp_cookies, a_cookie_is_good_although_its_syn_came_again_and_found_room) {
  get_cookie();
  const sequence cookie = our_first;
  --path.remote_port;
  answer({.flags = segment::rst});
  ++path.remote_port;
  answer({.flags = syn, .number = 0});
  ASSERT_NE(our_first, cookie);
  our_first = cookie;
  EXPECT_EQ(answer({.number = 11, .size = 10}), "");
  EXPECT_EQ(answer({}), "");
  EXPECT_TRUE(port->has_ready());
  EXPECT_EQ(tcp->connections(), 1);
}

TEST_F(tcp_cookies, a_segment_that_overtakes_the_first_segment_neither_opens_nor_resets) {
  get_cookie();
  EXPECT_EQ(answer({.number = 11, .size = 10}), "");
  EXPECT_EQ(answer({.number = 21}), "");
  EXPECT_FALSE(port->has_ready());
  answer({.size = 10});
  EXPECT_TRUE(port->has_ready());
}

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
  restart({.resting_connections = 1});
  reach_time_wait();
  ++path.remote_port;
  reach_time_wait();
  EXPECT_EQ(tcp->connections(), 1);
  EXPECT_EQ(tally[counter::time_wait_skips], 1);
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
  EXPECT_EQ(tally[counter::challenge_acks], 4);
  wait(128ms);
  EXPECT_EQ(answer({.flags = rst, .number = 2}), ". 1 ack 1");
}

}  // namespace
}  // namespace pinshard::detail::native::test
