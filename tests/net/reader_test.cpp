// The buffered reader.
#include "tcp_test.hpp"

namespace pinshard::test {
namespace {

/// Sends each piece once the one before it has arrived, so that the reader sees the same cuts.
task<> send_in_pieces(tcp::connection& to, std::string text, std::size_t piece_size) {
  for (std::size_t at = 0; at < text.size(); at += piece_size) {
    co_await write_and_see_arrive(to, text.substr(at, piece_size)).or_fail();
  }
  co_await to.close_write().or_fail();
}

BRIEF_STREAM_TEST(a_reader, finds_the_same_messages_however_the_bytes_are_cut) {
  const std::string text = "one\r\n\r\ntwo\r\r\n12345rest";
  for (std::size_t piece_size = 1; piece_size <= text.size(); ++piece_size) {
    connected_pair pair = co_await connect_pair().or_fail();
    tcp::reader in(pair.server);
    co_await together([&] { return send_in_pieces(pair.client, text, piece_size); },
                      [&]() -> task<> {
                        EXPECT_EQ((co_await in.read_until("\r\n"))->text(), "one\r\n");
                        EXPECT_EQ((co_await in.read_until("\r\n"))->text(), "\r\n");
                        EXPECT_EQ((co_await in.read_until("\r\n"))->text(), "two\r\r\n");
                        EXPECT_EQ((co_await in.read_exactly(0))->text(), "");
                        EXPECT_EQ((co_await in.read_exactly(5))->text(), "12345");
                        EXPECT_EQ((co_await in.read_exactly(4))->text(), "rest");
                        EXPECT_TRUE((co_await in.read_exactly(1))->empty());
                        EXPECT_TRUE((co_await in.read_until("\n"))->empty());
                      })
        .or_fail();
  }
}

BRIEF_STREAM_TEST(a_reader, holds_one_line_to_a_lower_limit_than_its_own) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("abc\nlonger than that\n").or_fail();
  tcp::reader in(pair.server, 8);
  EXPECT_EQ((co_await in.read_until("\n", 3)).error(), errc::limit_exceeded);
  EXPECT_EQ((co_await in.read_until("\n", 4))->text(), "abc\n");
  EXPECT_EQ((co_await in.read_until("\n", 100)).error(), errc::limit_exceeded);
  EXPECT_EQ((co_await in.read_exactly(6))->text(), "longer");
}

STREAM_TEST(a_reader, gathers_a_message_larger_than_the_connections_queue) {
  connected_pair pair = co_await connect_pair().or_fail();
  const std::string text = random_text(3'000'000);
  co_await pair.client.write(text + "tail").or_fail();
  tcp::reader in(pair.server);
  EXPECT_TRUE((co_await in.read_exactly(text.size()))->text() == text);
  EXPECT_EQ((co_await in.read_until("l"))->text(), "tail");
}

BRIEF_STREAM_TEST(a_reader, reports_a_message_cut_short_and_keeps_its_bytes) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await send_in_pieces(pair.client, "unfinished", 100).or_fail();
  tcp::reader in(pair.server);
  EXPECT_EQ((co_await in.read_until("\n")).error(), errc::unexpected_end);
  EXPECT_EQ((co_await in.read_exactly(11)).error(), errc::unexpected_end);
  EXPECT_EQ((co_await in.read())->text(), "unfinished");
  EXPECT_TRUE((co_await in.read())->empty());
}

BRIEF_STREAM_TEST(a_reader, takes_a_message_of_exactly_its_limit_and_no_longer) {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("1234\n12345\n").or_fail();
  tcp::reader in(pair.server, 5);
  EXPECT_EQ((co_await in.read_until("\n"))->text(), "1234\n");
  EXPECT_EQ((co_await in.read_until("\n")).error().message(),
            "reading: a message is longer than the limit of 5 bytes");
  EXPECT_EQ((co_await in.read_exactly(6)).error(), errc::limit_exceeded);
  EXPECT_EQ((co_await in.read_exactly(5))->text(), "12345");
}

BRIEF_STREAM_TEST(a_reader, loses_nothing_when_it_times_out_in_a_message) {
  connected_pair pair = co_await connect_pair().or_fail();
  tcp::reader in(pair.server);
  co_await pair.client.write("half").or_fail();
  while (in.buffered() != 4) {
    EXPECT_EQ((co_await within(1ms, in.read_until("\n"))).error(), errc::timed_out);
  }
  co_await pair.client.write(" and half\n").or_fail();
  EXPECT_EQ((co_await in.read_until("\n"))->text(), "half and half\n");
}

}  // namespace
}  // namespace pinshard::test
