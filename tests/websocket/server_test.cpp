// A WebSocket server, against a client of raw bytes.
#include "raw_peer.hpp"

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::test {
namespace {

using websocket::server_options;
using serving = std::function<task<>(websocket::connection&)>;
using talking = std::function<task<>(tcp::connection&, tcp::reader&)>;

// The key and its proof are those of RFC 6455 section 1.3.
const std::string key_field = "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";
const std::string upgrade_fields = "Upgrade: websocket\r\nConnection: Upgrade\r\n";
const std::string version_field = "Sec-WebSocket-Version: 13\r\n";
const std::string good_fields = upgrade_fields + key_field + version_field;
const std::string handshake = request_for("GET /", good_fields);
const std::string switched = "HTTP/1.1 101 Switching Protocols\r\n" + upgrade_fields +
                             "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";
const std::string goodbye = masked(fin | close_op, code_bytes(1000));
const std::string goodbye_back = frame(fin | close_op, code_bytes(1000));

http::handler upgrading(const serving& serve = echo_messages, const server_options& settings = {}) {
  return [=](http::request& asked) { return websocket::accept(asked, serve, settings); };
}

/// All that follows the 101, for a client that sends `frames` right behind its request.
std::string reply_to(const std::string& frames, const http::handler& answer = upgrading()) {
  const std::string all = answer_to(answer, handshake + frames);
  EXPECT_THAT(all, StartsWith(switched));
  return all.substr(std::min(switched.size(), all.size()));
}

void expect_refusal(const std::string& frames, unsigned code,
                    const http::handler& answer = upgrading()) {
  SCOPED_TRACE(testing::PrintToString(frames));
  const std::string reply = reply_to(frames, answer);
  ASSERT_GE(reply.size(), 4U);
  EXPECT_EQ(reply, frame(fin | close_op, code_bytes(code) + reply.substr(4)));
}

void with_socket(const serving& serve, const talking& talk, const server_options& settings = {},
                 const tcp::options& link = narrow) {
  const auto visit = [&](tcp::connection& client) -> task<> {
    tcp::reader from(client);
    co_await client.write(handshake).or_fail();
    EXPECT_EQ(co_await read_head(from).or_fail(), switched);
    co_await talk(client, from).or_fail();
  };
  with_server(upgrading(serve, settings), visit, {.connection = link});
}

task<> expect_end(tcp::reader& from) {
  EXPECT_EQ((co_await from.read().or_fail()).text(), "");
}

task<> never_read(websocket::connection& /*peer*/) {
  co_await sleep_for(forever).or_fail();
}

std::string status_for(const std::string& fields, const server_options& settings = {}) {
  return answer_to(upgrading(echo_messages, settings), request_for("GET /", fields)).substr(9, 3);
}

TEST(a_handshake, is_read_as_loosely_as_http_allows) {
  EXPECT_EQ(status_for("upgrade: h2c, WebSocket\r\nConnection: keep-alive\r\n"
                       "CONNECTION: upgrade\r\nSec-WebSocket-Extensions: permessage-deflate\r\n" +
                       key_field + version_field),
            "101");
}

TEST(a_handshake, that_is_malformed_gets_400) {
  const std::string keyless = upgrade_fields + version_field;
  const std::string unconnected = "Upgrade: websocket\r\n" + key_field + version_field;
  for (const std::string& fields : {
           keyless,
           keyless + "Sec-WebSocket-Key: c2hvcnQ=\r\n",
           keyless + "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25j!Q==\r\n",
           good_fields + key_field,
           good_fields + "Sec-WebSocket-Protocol: two words\r\n",
           good_fields + "Content-Length: 1\r\n",
           unconnected,
       }) {
    EXPECT_EQ(status_for(fields), "400") << fields;
  }
  EXPECT_THAT(answer_to(upgrading(), "GET / HTTP/1.0\r\n" + good_fields + "\r\n"),
              StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(answer_to(upgrading(), request_for("POST /", good_fields)),
              StartsWith("HTTP/1.1 405"));
}

TEST(a_handshake, of_another_version_gets_426_and_may_be_tried_again) {
  const std::string old = upgrade_fields + key_field + "Sec-WebSocket-Version: 8\r\n";
  EXPECT_THAT(answer_to(upgrading(), request_for("GET /", old) + handshake),
              AllOf(StartsWith("HTTP/1.1 426"), HasSubstr(version_field), EndsWith(switched)));
}

TEST(a_handshake, from_a_page_needs_an_origin_that_is_allowed) {
  const auto from = [](const std::string& origin, const server_options& settings = {}) {
    return status_for(good_fields + "Origin: " + origin + "\r\n", settings);
  };
  EXPECT_EQ(from("https://HERE"), "101");
  for (const char* other : {"https://here.example", "http://here:81", "null", "here", ""}) {
    EXPECT_EQ(from(other), "403") << other;
  }
  EXPECT_EQ(from("https://a.example", {.origins = {"https://a.example"}}), "101");
  EXPECT_EQ(from("https://here", {.origins = {"https://a.example"}}), "403");
  EXPECT_EQ(from("null", {.origins = {"*"}}), "101");
}

TEST(a_handshake, settles_on_the_protocol_that_the_server_wants_most) {
  const auto name_it = [](websocket::connection& peer) { return peer.write_text(peer.protocol()); };
  const auto offering = [&](const std::string& list) {
    return answer_to(
        upgrading(name_it, {.protocols = {"v3", "v2", "v1"}}),
        request_for("GET /", good_fields + "Sec-WebSocket-Protocol: " + list + "\r\n"));
  };
  EXPECT_THAT(offering("v1, v2"),
              HasSubstr("Sec-WebSocket-Protocol: v2\r\n\r\n" + frame(fin | text_op, "v2")));
  EXPECT_THAT(offering("V1"), StartsWith(switched));
}

TEST(a_handshake, fails_for_options_that_are_wrong) {
  EXPECT_EQ(status_for(good_fields, {.message_limit = 0}), "500");
  EXPECT_EQ(status_for(good_fields, {.close_timeout = 0s}), "500");
  EXPECT_EQ(status_for(good_fields, {.protocols = {"a\r\nb"}}), "500");
}

TEST(an_upgrade, passes_through_a_router_and_a_middleware) {
  const auto with_status = [](int status) {
    http::router routes;
    routes.get("/", upgrading());
    return http::wrap(routes,
                      [=](http::request& asked, const http::handler& next) -> task<http::response> {
                        http::response answer = co_await next(asked).or_fail();
                        answer.add_header("Set-Cookie", "a=b");
                        answer.set_status(status);
                        co_return answer;
                      });
  };
  EXPECT_THAT(answer_to(with_status(101), handshake + goodbye),
              EndsWith("Set-Cookie: a=b\r\n\r\n" + goodbye_back));
  EXPECT_THAT(answer_to(with_status(403), handshake),
              AllOf(StartsWith("HTTP/1.1 403"), EndsWith("Content-Length: 0\r\n\r\n")));
}

TEST(an_upgrade, leaves_nothing_of_its_request_alive) {
  int alive = 0;
  const auto count = [&](websocket::connection& peer) {
    return peer.write_text(std::to_string(alive));
  };
  const auto answer = [&](http::request& asked) {
    asked.attach(std::make_shared<tracer>(alive));
    return websocket::accept(asked, count);
  };
  EXPECT_THAT(reply_to("", answer), StartsWith(frame(fin | text_op, "0")));
}

TEST(messages, of_every_form_of_length_are_answered_before_the_close_behind_them) {
  std::string sent;
  std::string wanted;
  for (const unsigned size : {0U, 1U, 125U, 126U, 1025U, 65'535U, 65'536U, 300'000U}) {
    sent += masked(fin | binary_op, random_text(size));
    wanted += frame(fin | binary_op, random_text(size));
  }
  EXPECT_TRUE(reply_to(sent + goodbye) == wanted + goodbye_back);
}

TEST(messages, may_be_cut_inside_a_character_and_have_control_frames_between) {
  EXPECT_EQ(
      reply_to(masked(text_op, "a\xf0\x9f") + masked(fin | ping_op, "\xff") + masked(0, "") +
               masked(fin | pong_op, "unasked") + masked(fin, "\x8c\x8d") + goodbye),
      frame(fin | pong_op, "\xff") + frame(fin | text_op, "a\xf0\x9f\x8c\x8d") + goodbye_back);
}

TEST(a_frame, that_breaks_the_rules_closes_with_1002) {
  const std::string key(4, '\0');
  for (const std::string& frames : {
           frame(fin | text_op, "not masked"),
           masked(fin | 0x40 | text_op, ""),
           masked(fin | 0x10 | ping_op, ""),
           masked(fin | 3, ""),
           masked(fin | 11, ""),
           masked(ping_op, "fragmented"),
           masked(fin | ping_op, std::string(126, 'x')),
           masked(fin, "continues nothing"),
           masked(text_op, "one") + masked(fin | text_op, "inside another"),
           "\x82\xfe" + big_endian(125, 2) + key,
           "\x82\xff" + big_endian(65'535, 8) + key,
           "\x82\xff" + big_endian(std::uint64_t{1} << 63U, 8) + key,
           masked(fin | close_op, "\x03"),
       }) {
    expect_refusal(frames, 1002);
  }
}

TEST(text, that_is_not_utf8_closes_with_1007_before_its_message_has_ended) {
  for (const char* wrong : {"\x80", "\xc0\xaf", "\xe0\x9f", "\xed\xa0", "\xf0\x8f", "\xf4\x90",
                            "\xf5", "eight + \xc3 more"}) {
    const std::string whole = masked(text_op, std::string(wrong) + "?");
    expect_refusal(whole.substr(0, whole.size() - 1), 1007);
  }
  expect_refusal(masked(fin | text_op, "\xe2\x82"), 1007);
  expect_refusal(masked(fin | close_op, code_bytes(1000) + "\xff"), 1007);
}

TEST(a_message, over_the_limit_closes_with_1009_on_its_header_alone) {
  const http::handler small = upgrading(echo_messages, {.message_limit = 4});
  EXPECT_EQ(reply_to(masked(text_op, "ab") + masked(fin, "cd"), small),
            frame(fin | text_op, "abcd"));
  expect_refusal(masked(text_op, "ab") + masked(fin, "cde").substr(0, 6), 1009, small);
  expect_refusal("\x82\xff" + big_endian((std::uint64_t{1} << 32U) + 1, 8) + "mask", 1009);
}

TEST(a_close, is_answered_with_its_own_code_if_that_may_be_sent) {
  for (const unsigned code : {1000U, 1003U, 1007U, 1014U, 3000U, 4999U}) {
    EXPECT_EQ(
        reply_to(masked(fin | close_op, code_bytes(code) + "why") + masked(fin | ping_op, "")),
        frame(fin | close_op, code_bytes(code)));
  }
  EXPECT_EQ(reply_to(masked(fin | close_op, "")), frame(fin | close_op, ""));
  for (const unsigned code : {0U, 999U, 1004U, 1005U, 1006U, 1015U, 2999U, 5000U}) {
    expect_refusal(masked(fin | close_op, code_bytes(code)), 1002);
  }
}

TEST(a_read, says_how_the_connection_ended) {
  const auto ending_of = [](const std::string& frames) {
    std::string told;
    const auto note = [&](websocket::connection& peer) -> task<> {
      const error why = (co_await peer.read()).error();
      told = why ? why.message() : peer.peer_closure().value_or(websocket::closure()).reason;
      EXPECT_EQ((co_await peer.write_text("late")).error(), errc::closed);
    };
    (void)reply_to(frames, upgrading(note));
    return told;
  };
  EXPECT_EQ(ending_of(masked(fin | close_op, code_bytes(4000) + "enough")), "enough");
  EXPECT_THAT(ending_of(masked(text_op, "half")), HasSubstr("without a Close"));
  EXPECT_THAT(ending_of(frame(fin | text_op, "")), HasSubstr("not masked"));
}

TEST(a_handler, that_ends_closes_with_1000_and_one_that_fails_with_1011) {
  const auto closes_with = [](const serving& serve, unsigned code) {
    with_socket(serve,
                [=](tcp::connection& client, tcp::reader& from) -> task<> {
                  co_await expect_close(from, code).or_fail();
                  co_await client.write(masked(fin | text_op, "dropped") + goodbye).or_fail();
                  co_await expect_end(from).or_fail();
                },
                {.close_timeout = forever});
  };
  closes_with([](websocket::connection&) -> task<> { co_return; }, 1000);
  closes_with([](websocket::connection&) -> task<> { co_await fail(errc::failed); }, 1011);
  closes_with([](websocket::connection&) -> task<> { throw std::runtime_error("oh"); }, 1011);
}

TEST(a_handler, that_does_not_read_still_has_pings_and_a_close_answered) {
  const auto talk = [](tcp::connection& client, tcp::reader& from) -> task<> {
    co_await client.write(masked(fin | ping_op, "there?")).or_fail();
    EXPECT_EQ((co_await read_frame(from).or_fail()).payload, "there?");
    co_await client.write(goodbye).or_fail();
    co_await expect_close(from, 1000).or_fail();
    co_await expect_end(from).or_fail();
  };
  with_socket(never_read, talk);

  const auto read_once = [](websocket::connection& peer) -> task<> {
    co_await peer.read().or_fail();
    co_await never_read(peer).or_fail();
  };
  EXPECT_EQ(reply_to(masked(fin | text_op, "subscribe") + goodbye, upgrading(read_once)),
            goodbye_back);
}

TEST(a_handler, is_told_of_what_cannot_be_sent) {
  const auto misuse = [](websocket::connection& peer) -> task<> {
    EXPECT_EQ((co_await peer.write_text("\xff")).error(), errc::invalid_argument);
    EXPECT_EQ((co_await peer.close(close_code{1006})).error(), errc::invalid_argument);
    for (const std::string& reason : {std::string(124, 'x'), std::string("\xff")}) {
      EXPECT_EQ((co_await peer.close(close_code::normal, reason)).error(), errc::invalid_argument);
    }
  };
  with_socket(misuse, [](tcp::connection&, tcp::reader& from) { return expect_close(from, 1000); });
}

TEST(a_close, that_is_never_answered_ends_after_the_timeout) {
  event done;
  const auto leave = [&](websocket::connection& peer) -> task<> {
    EXPECT_EQ((co_await peer.close(close_code{4001}, "bye")).error(), errc::timed_out);
    done.set();
  };
  const auto talk = [&](tcp::connection&, tcp::reader& from) -> task<> {
    EXPECT_EQ((co_await read_frame(from).or_fail()).payload, code_bytes(4001) + "bye");
    co_await expect_end(from).or_fail();
    co_await done.wait().or_fail();
  };
  with_socket(leave, talk, {.close_timeout = 10ms});
}

TEST(a_close, is_the_last_frame_even_if_writers_were_waiting) {
  const std::string large = random_text(2'000'000);
  event closing_began;
  const auto serve = [&](websocket::connection& peer) -> task<> {
    co_await peer.write({websocket::message_kind::binary, buffer(large)}).or_fail();
    EXPECT_EQ((co_await cancel_once_waiting(peer.write_text("never"))).error(), errc::cancelled);
    co_await together(
        [&]() -> task<> { EXPECT_EQ((co_await peer.write_text("late")).error(), errc::closed); },
        [&]() -> task<> {
          co_await yield().or_fail();
          closing_began.set();
          co_await peer.close().or_fail();
        })
        .or_fail();
  };
  const auto talk = [&](tcp::connection& client, tcp::reader& from) -> task<> {
    const std::string wanted = frame(fin | binary_op, large) + goodbye_back;
    co_await closing_began.wait().or_fail();
    EXPECT_TRUE((co_await from.read_exactly(wanted.size()).or_fail()).text() == wanted);
    co_await client.write(goodbye).or_fail();
    co_await expect_end(from).or_fail();
  };
  with_socket(serve, talk, {.close_timeout = forever});
}

TEST(a_read, that_is_cancelled_between_any_two_bytes_loses_nothing) {
  const std::string sent = masked(text_op, "caf\xc3") + masked(fin, "\xa9");
  unsigned cancellations = 0;
  const auto impatient = [&](websocket::connection& peer) -> task<> {
    for (;; ++cancellations) {
      const result<std::string> came = co_await within(100us, next_text(peer));
      if (came) co_return co_await peer.write_text(*came).or_fail();
      if (came.error() != errc::timed_out) co_await fail(came.error());
    }
  };
  with_socket(impatient, [&](tcp::connection& client, tcp::reader& from) -> task<> {
    for (const char byte : sent) {
      co_await until([&, before = cancellations] { return cancellations > before + 1; }).or_fail();
      co_await client.write(std::string(1, byte)).or_fail();
    }
    EXPECT_EQ((co_await read_frame(from).or_fail()).payload, "caf\xc3\xa9");
  });
}

TEST(pings, from_a_peer_that_does_not_read_are_not_all_answered_but_the_last_is) {
  constexpr unsigned pings = 40'000;
  event all_taken;
  const auto serve = [&](websocket::connection& peer) -> task<> {
    co_await peer.read().or_fail();
    all_taken.set();
    co_await peer.read().or_fail();
  };
  with_socket(serve, [&](tcp::connection& client, tcp::reader& from) -> task<> {
    const std::string one = masked(fin | ping_op, std::string(125, 'p'));
    for (unsigned sent = 0; sent != pings; ++sent) co_await client.write(one).or_fail();
    co_await client.write(masked(fin | ping_op, "last") + masked(fin | text_op, "")).or_fail();
    co_await all_taken.wait().or_fail();
    unsigned pongs = 0;
    while ((co_await read_frame(from).or_fail()).payload != "last") ++pongs;
    EXPECT_LT(pongs, pings / 4);
  });
}

TEST(a_silent_peer, is_pinged_and_then_given_up_on) {
  const auto talk = [](tcp::connection&, tcp::reader& from) -> task<> {
    EXPECT_EQ((co_await read_frame(from).or_fail()).first, fin | ping_op);
    co_await expect_close(from, 1001).or_fail();
    co_await expect_end(from).or_fail();
  };
  with_socket(echo_messages, talk, {.ping_interval = 10ms});
}

TEST(a_silent_peer, gets_1001_at_the_idle_timeout) {
  const auto talk = [](tcp::connection& client) -> task<> {
    tcp::reader from(client);
    co_await client.write(handshake).or_fail();
    co_await read_head(from).or_fail();
    co_await expect_close(from, 1001).or_fail();
  };
  with_server(upgrading(), talk, {.connection = {.idle_timeout = 1s}});
}

TEST(a_message, that_nobody_reads_hides_no_ping_or_close_and_stops_no_timeout) {
  const auto expect_after = [](const std::string& frames, unsigned code, duration ping_interval,
                               duration idle_timeout) {
    const auto talk = [&](tcp::connection& client) -> task<> {
      tcp::reader from(client);
      co_await client.write(handshake + masked(fin | text_op, "unread") + frames).or_fail();
      co_await read_head(from).or_fail();
      short_frame came;
      while (came.first != (fin | close_op)) came = co_await read_frame(from).or_fail();
      EXPECT_EQ(came.payload.substr(0, 2), code_bytes(code));
    };
    with_server(upgrading(never_read, {.ping_interval = ping_interval}), talk,
                {.connection = {.idle_timeout = idle_timeout}});
  };
  expect_after(masked(fin | ping_op, "") + goodbye, 1000, forever, forever);
  expect_after(masked(fin | pong_op, ""), 1001, 10ms, forever);
  expect_after("", 1001, forever, 1s);
}

TEST(a_message, is_read_ahead_only_as_far_as_the_shard_has_memory) {
  const std::string large = random_text(2'000'000);
  const auto serve = [&](websocket::connection& peer) -> task<> {
    const detail::queue_budget& memory = detail::shard::current().queue_memory();
    co_await until([] { return count_of(shard_counter::read_pauses) != 0; }).or_fail();
    EXPECT_TRUE(memory.tight());
    EXPECT_TRUE(co_await next_text(peer).or_fail() == large);
    co_await peer.write_text("whole").or_fail();
  };
  const auto talk = [&](tcp::connection& client) -> task<> {
    tcp::reader from(client);
    const std::string sent = handshake + masked(fin | binary_op, large);
    // In pieces, so that this side's queue never fills the budget.
    for (std::size_t at = 0; at < sent.size(); at += 4096) {
      co_await client.write(sent.substr(at, 4096)).or_fail();
      co_await client.flush().or_fail();
    }
    co_await read_head(from).or_fail();
    EXPECT_EQ((co_await read_frame(from).or_fail()).payload, "whole");
    co_await until([] { return detail::shard::current().queue_memory().used() == 0; }).or_fail();
  };
  load_limits limits = untimed;
  limits.queue_memory = 1'000'000;
  with_server(upgrading(serve), talk, {}, limits);
}

TEST(a_handler, that_only_writes_hears_of_a_reset) {
  event ended;
  const auto push = [&](websocket::connection& peer) -> task<> {
    while (co_await peer.write_text("news")) continue;
    ended.set();
  };
  with_socket(push, [&](tcp::connection& client, tcp::reader& from) -> task<> {
    co_await read_frame(from).or_fail();
    client.abort();
    co_await ended.wait().or_fail();
  });
}

}  // namespace
}  // namespace pinshard::test
