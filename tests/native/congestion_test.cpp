// How the congestion window grows, and how a sender recovers from a loss.
#include "script.hpp"

namespace pinshard::detail::native::test {
namespace {

class tcp_congestion : public script {
 protected:
  /// Acknowledges the last burst two segments at a time, and counts the segments that this frees.
  std::size_t next_round(bool in_one_turn = false) {
    std::size_t freed = 0;
    for (const std::uint32_t end = last.number - our_first + 1000; acknowledged != end;) {
      acknowledged = std::min(acknowledged + 2000, end);
      inject({.ack = acknowledged});
      if (in_one_turn && acknowledged != end) continue;
      flush();
      freed += burst();
    }
    return freed;
  }

  std::uint32_t acknowledged = 1;
};

TEST_F(tcp_congestion, slow_start_begins_with_ten_segments_and_doubles) {
  establish();
  write(200'000);
  EXPECT_EQ(burst(), 10);
  EXPECT_EQ(next_round(), 20);
  EXPECT_EQ(next_round(), 40);
}

TEST_F(tcp_congestion, it_doubles_too_when_all_the_acks_come_in_one_turn) {
  establish();
  write(200'000);
  EXPECT_EQ(next_round(true), 20);
  EXPECT_EQ(next_round(true), 40);
}

TEST_F(tcp_congestion, a_timeout_starts_from_one_segment_and_grows_slowly_past_half) {
  establish();
  write(200'000);
  EXPECT_EQ(wait(200ms), ". 1:1001 ack 1");
  EXPECT_EQ(next_round(), 2);
  EXPECT_EQ(next_round(), 4);
  EXPECT_EQ(next_round(), 5);
  for (int round = 0; round != 4; ++round) next_round();
  EXPECT_EQ(next_round(), 10);
}

TEST_F(tcp_congestion, a_second_timeout_for_one_segment_does_not_lower_the_threshold_again) {
  establish();
  write(200'000);
  silences(2);
  EXPECT_EQ(next_round(), 2);
  EXPECT_EQ(next_round(), 4);
}

TEST_F(tcp_congestion, a_window_that_is_not_used_does_not_grow) {
  establish();
  for (int round = 0; round != 20; ++round) {
    write(1000);
    next_round();
  }
  write(50'000);
  EXPECT_EQ(burst(), 10);
}

TEST_F(tcp_congestion, a_silence_brings_back_the_first_window) {
  establish();
  write(30'000);
  next_round();
  next_round();
  wait(1s);
  write(50'000);
  EXPECT_EQ(burst(), 10);
}

TEST_F(tcp_congestion, two_lost_syns_leave_a_window_of_one_segment) {
  connect();
  silences(2);
  answer({.flags = syn_ack, .number = 0});
  EXPECT_EQ(write(5000), ". 1:1001 ack 1");
}

class tcp_recovery : public script {
 protected:
  void send_ten_of(std::uint32_t bytes, bool with_sack) {
    peers_offer.sack_permitted = with_sack;
    establish();
    write(bytes);
  }
};

TEST_F(tcp_recovery, the_third_sack_resends_and_halves_the_window) {
  send_ten_of(100'000, true);
  EXPECT_EQ(answer({.sacks = {1001, 2001}}), ". 10001:11001 ack 1");
  EXPECT_EQ(answer({.sacks = {1001, 3001}}), ". 11001:12001 ack 1");
  EXPECT_EQ(answer({.sacks = {1001, 4001}}), ". 1:1001 ack 1");
  EXPECT_EQ(answer({.sacks = {1001, 8001}}), "");
  EXPECT_EQ(answer({.sacks = {1001, 9001}}), ". 12001:13001 ack 1");
  answer({.ack = 13'001});
  EXPECT_EQ(burst(), 5);
  EXPECT_EQ(tally[shard_counter::fast_recoveries], 1);
}

TEST_F(tcp_recovery, several_holes_are_filled_in_one_round_trip_and_nothing_else_is_resent) {
  send_ten_of(10'000, true);
  EXPECT_EQ(answer({.sacks = {5001, 10'001, 3001, 4001, 1001, 2001}}),
            ". 1:1001 ack 1, . 2001:3001 ack 1, . 4001:5001 ack 1");
  EXPECT_EQ(answer({.ack = 2001, .sacks = {5001, 10'001, 3001, 4001}}), "");
  EXPECT_EQ(answer({.ack = 10'001}), "");
  EXPECT_EQ(wait(1h), "");
}

TEST_F(tcp_recovery, with_nothing_new_to_send_a_hole_near_the_end_is_filled_too) {
  send_ten_of(10'000, true);
  EXPECT_EQ(answer({.sacks = {9001, 10'001, 1001, 8001}}), ". 1:1001 ack 1, . 8001:9001 ack 1");
}

TEST_F(tcp_recovery, three_small_blocks_are_as_good_as_three_full_segments) {
  send_ten_of(600, true);
  EXPECT_TRUE(answer({.sacks = {101, 201, 301, 401, 501, 601}}).starts_with(". 1:101 "));
}

TEST_F(tcp_recovery, only_so_many_blocks_are_remembered) {
  send_ten_of(1000, true);
  for (std::uint32_t at = 2; at != 1000; at += 2) inject({.sacks = {at, at + 1}});
  flush();
  EXPECT_EQ(burst(), recovery::max_ranges);
}

TEST_F(tcp_recovery, a_fast_retransmission_gets_a_whole_timeout) {
  send_ten_of(10'000, true);
  wait(150ms);
  answer({.sacks = {1001, 10'001}});
  EXPECT_EQ(silences(1), milliseconds_list{200});
}

TEST_F(tcp_recovery, a_little_reordering_is_no_loss) {
  send_ten_of(10'000, true);
  EXPECT_EQ(answer({.sacks = {1001, 2001}}), "");
  EXPECT_EQ(answer({.sacks = {1001, 3001}}), "");
  EXPECT_EQ(answer({.ack = 3001}), "");
  EXPECT_EQ(answer({.ack = 3001, .sacks = {4001, 5001}}), "");
}

TEST_F(tcp_recovery, sacks_that_are_repeated_or_impossible_are_ignored) {
  send_ten_of(10'000, true);
  for (int each = 0; each != 5; ++each) EXPECT_EQ(answer({.sacks = {1001, 2001}}), "");
  EXPECT_EQ(answer({.sacks = {5001, 20'001, 9001, 3001, -5000U, 8001}}), "");
}

TEST_F(tcp_recovery, a_lost_tail_is_resent_after_a_partial_ack) {
  send_ten_of(10'000, true);
  answer({.sacks = {1001, 9001}});
  EXPECT_EQ(answer({.ack = 9001}), ". 9001:10001 ack 1");
}

TEST_F(tcp_recovery, a_lost_retransmission_is_sent_again_without_a_timeout) {
  send_ten_of(100'000, true);
  answer({.sacks = {1001, 10'001}});
  EXPECT_EQ(answer({.sacks = {1001, 12'001}}), ". 14001:15001 ack 1, . 15001:16001 ack 1");
  EXPECT_TRUE(answer({.sacks = {1001, 13'001}}).starts_with(". 1:1001 "));
  EXPECT_EQ(tally[shard_counter::recovery_timeouts], 0);
}

// RFC 5681, section 4.3.
TEST_F(tcp_recovery, a_lost_retransmission_halves_the_window_again) {
  send_ten_of(100'000, true);
  answer({.sacks = {1001, 10'001}});
  answer({.sacks = {1001, 14'001}});
  answer({.ack = 14'001});
  EXPECT_EQ(last.number, our_first + 15'001);
}

TEST_F(tcp_recovery, a_timeout_resends_even_what_was_reported) {
  send_ten_of(3000, true);
  answer({.sacks = {1001, 3001}});
  EXPECT_EQ(wait(200ms), ". 1:1001 ack 1");
  EXPECT_EQ(answer({.ack = 1001}), ". 1001:2001 ack 1, . 2001:3001 ack 1");
}

TEST_F(tcp_recovery, without_sack_three_duplicates_resend_and_each_partial_ack_does) {
  send_ten_of(10'000, false);
  EXPECT_EQ(answer({}), "");
  EXPECT_EQ(answer({}), "");
  EXPECT_EQ(answer({}), ". 1:1001 ack 1");
  EXPECT_EQ(answer({}), "");
  EXPECT_EQ(answer({.ack = 3001}), ". 3001:4001 ack 1");
  EXPECT_EQ(answer({.ack = 7001}), ". 7001:8001 ack 1");
  EXPECT_EQ(answer({.ack = 10'001}), "");
  EXPECT_EQ(tally[shard_counter::fast_recoveries], 1);
}

TEST_F(tcp_recovery, without_sack_later_duplicates_let_new_data_out) {
  send_ten_of(100'000, false);
  for (int each = 0; each != 7; ++each) answer({});
  EXPECT_EQ(answer({}), ". 12001:13001 ack 1");
  EXPECT_EQ(answer({.ack = 3001}), ". 3001:4001 ack 1, . 13001:14001 ack 1");
}

TEST_F(tcp_recovery, data_and_window_updates_are_not_duplicates) {
  send_ten_of(10'000, false);
  for (std::uint16_t each = 1; each != 5; ++each) answer({.number = each, .size = 1});
  for (std::uint16_t window = 50'000; window != 50'005; ++window) {
    answer({.number = 5, .window = window});
  }
  EXPECT_EQ(tally[shard_counter::retransmissions], 0);
}

// RFC 6582, section 4.
TEST_F(tcp_recovery, without_sack_the_duplicates_that_a_timeout_causes_are_no_new_loss) {
  send_ten_of(100'000, false);
  wait(200ms);
  for (const std::uint32_t ack : {1001U, 3001U, 10'001U}) answer({.ack = ack});
  for (int each = 0; each != 3; ++each) answer({.ack = 10'001});
  EXPECT_EQ(tally[shard_counter::fast_recoveries], 0);
  for (int each = 0; each != 4; ++each) answer({.ack = 11'001});
  EXPECT_EQ(tally[shard_counter::fast_recoveries], 1);
}

}  // namespace
}  // namespace pinshard::detail::native::test
