// How a connection opens, and the defences of a listening port.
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
  EXPECT_EQ(tally[shard_counter::syn_cookies_sent], 0);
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
  EXPECT_EQ(tally[shard_counter::resets_sent], 2);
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
  EXPECT_EQ(tally[shard_counter::resets_sent], 2);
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
  EXPECT_EQ(tally[shard_counter::backlog_drops], 2);
  accept();
  answer({});
  EXPECT_EQ(tcp->find(path)->state(), established);
}

TEST_F(tcp_opening, a_full_engine_ignores_a_syn) {
  restart({.max_connections = 1});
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
  EXPECT_EQ(tally[shard_counter::syn_cookies_sent], 1992);
  answer({.flags = syn, .number = 0});
  EXPECT_EQ(answer({}), "");
  EXPECT_TRUE(port->has_ready());
  EXPECT_EQ(tally[shard_counter::syn_cookies_taken], 1);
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
  EXPECT_EQ(tally[shard_counter::syn_cookies_taken], 0);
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

}  // namespace
}  // namespace pinshard::detail::native::test
