// One request and its response: what is sent, how bodies stream, and how each stage fails.
#include "scripted_server.hpp"

#include <pinshard/sched/race.hpp>

#include <unistd.h>

namespace pinshard::test {
namespace {

const std::string chunked_ok = "HTTP/1.1 200 OK\r\n" + chunked + "\r\n";
const std::string ten_bytes_ok = "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n";

/// What a server gets for `asked`, up to `ending`.
task<std::string> wire_of(http::client_request asked, std::string ending = "\r\n\r\n") {
  tcp::listener server = co_await tcp::listen(any_port).or_fail();
  http::client client(patient([&](auto& own) { own.connect_to = server.local_address(); }));
  std::string wire;
  co_await beside(client.send(std::move(asked)), [&]() -> task<> {
    tcp::connection peer = co_await server.accept().or_fail();
    wire = co_await read_through(peer, ending).or_fail();
    co_await peer.write(ok("")).or_fail();
  }).or_fail();
  co_return wire;
}

/// Reads at least `count` bytes.
task<> skip(tcp::connection& peer, std::size_t count) {
  for (std::size_t taken = 0; taken < count;) {
    const buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_await fail(errc::unexpected_end);
    taken += data.size();
  }
}

TASK_TEST(requests, are_framed_as_their_bodies_need) {
  const std::string url = "http://site.test";
  EXPECT_EQ(co_await wire_of({.url = url + ":81/a?b#c", .headers = {{"A", "b"}}}).or_fail(),
            "GET /a?b HTTP/1.1\r\nHost: site.test:81\r\nA: b\r\n\r\n");
  EXPECT_EQ(co_await wire_of({.method = "POST", .url = url, .headers = {{"host", "b"}}}).or_fail(),
            "POST / HTTP/1.1\r\nhost: b\r\nContent-Length: 0\r\n\r\n");

  const std::string put = "PUT / HTTP/1.1\r\nHost: site.test\r\n";
  EXPECT_EQ(co_await wire_of({.method = "PUT", .url = url, .body = buffer("xyz")}, "z").or_fail(),
            put + "Content-Length: 3\r\n\r\nxyz");
  http::client_request known{
      .method = "PUT", .url = url, .read_body = pieces_of({"x", "yz"}), .content_length = 3};
  EXPECT_EQ(co_await wire_of(std::move(known), "z").or_fail(),
            put + "Content-Length: 3\r\n\r\nxyz");
  http::client_request unknown{
      .method = "PUT", .url = url, .read_body = pieces_of({"x", "abcdefghijk"})};
  EXPECT_EQ(co_await wire_of(std::move(unknown), "0\r\n\r\n").or_fail(),
            put + chunked + "\r\n1\r\nx\r\nb\r\nabcdefghijk\r\n0\r\n\r\n");
}

TASK_TEST(requests, that_could_break_their_head_are_never_sent) {
  stage play;
  const auto refused = [&](http::client_request asked, std::string words) -> task<> {
    if (asked.url.empty()) asked.url = play.url();
    const auto got = co_await play.client.send(std::move(asked));
    EXPECT_THAT(got, fails_with(errc::invalid_argument, words));
    EXPECT_THAT(got.error().message(), Not(HasSubstr("secret")));
  };
  co_await refused({.method = "GET / HTTP/1.1\r\n"}, "method").or_fail();
  co_await refused({.method = "CONNECT"}, "method").or_fail();
  co_await refused({.url = play.url("/?secret\r\nA: b")}, "control").or_fail();
  co_await refused({.url = "ws" + play.url().substr(4)}, "http://").or_fail();
  co_await refused({.headers = {{"A", "secret\r\nB: c"}}}, "control").or_fail();
  co_await refused({.headers = {{"A: b\r\nC", "secret"}}}, "token").or_fail();
  co_await refused({.headers = {{"content-length", "0"}}}, "itself").or_fail();
  co_await refused({.headers = {{"Transfer-Encoding", "chunked"}}}, "itself").or_fail();
  co_await refused({.headers = {{"Upgrade", "h2c"}}}, "only HTTP/1.1").or_fail();
  co_await refused({.headers = {{"Host", "a"}, {"Host", "a"}}}, "twice").or_fail();
  co_await refused({.headers = {{"Host", "a/b"}}}, "not a host").or_fail();
  co_await refused({.body = buffer("a"), .read_body = pieces_of({})}, "both").or_fail();
  co_await refused({.content_length = 1}, "needs read_body").or_fail();
  EXPECT_EQ(count_of(shard_counter::connections_opened), 0U);
}

TASK_TEST(requests, fail_if_the_body_does_or_is_not_of_its_stated_length) {
  stage play;
  const auto put = [&](const auto& source) {
    return play.client.send(
        {.method = "PUT", .url = play.url(), .read_body = source, .content_length = 3});
  };
  EXPECT_THAT(co_await put(pieces_of({"ab"})), fails_with(errc::invalid_argument, "shorter"));
  EXPECT_THAT(co_await put(pieces_of({"abc", "d"})), fails_with(errc::invalid_argument, "longer"));
  EXPECT_THAT(co_await put([]() -> task<buffer> { co_return error(errc::failed, "no disk"); }),
              fails_with(errc::failed, "getting the request's body: no disk"));
}

TASK_TEST(responses, give_their_status_and_fields_after_any_interim_ones) {
  stage play;
  const std::string reply =
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"
      "HTTP/1.1 404 Not Found\r\nA:  1 \r\na: 2\r\nContent-Length: 2\r\n\r\nno";
  auto got = co_await play.on_new_connection(play.client.get(play.url()), reply).or_fail();
  EXPECT_EQ(got.status(), 404);
  EXPECT_EQ(got.header("a"), "1");
  EXPECT_EQ(got.header("Link"), std::nullopt);
  EXPECT_EQ(got.headers().size(), 3U);
  EXPECT_EQ(got.content_length(), 2U);
  EXPECT_EQ((co_await got.read().or_fail()).text(), "no");
  EXPECT_TRUE((co_await got.read().or_fail()).empty());
}

TASK_TEST(responses, to_head_and_with_204_or_304_have_no_body) {
  stage play;
  auto got =
      co_await play
          .on_new_connection(play.client.send({.method = "HEAD", .url = play.url()}), ten_bytes_ok)
          .or_fail();
  EXPECT_EQ(got.content_length(), 10U);
  EXPECT_TRUE((co_await got.read_all(0).or_fail()).empty());
  for (const std::string& reply : {std::string("HTTP/1.1 204 No Content\r\n\r\n"),
                                   "HTTP/1.1 304 Not Modified\r\n" + chunked + "\r\n"}) {
    EXPECT_EQ(co_await play.on_same_connection(play.fetch(), reply).or_fail(), "");
  }
}

TASK_TEST(responses, may_be_cut_anywhere) {
  stage play;
  const std::string reply =
      "HTTP/1.1 100 Go\r\n\r\n" + chunked_ok + "2;x=y\r\nab\r\n3\r\ncde\r\n0\r\nTrailer: z\r\n\r\n";
  const auto dribble = [&]() -> task<> {
    play.peers.push_back(co_await accept_and_answer(play.server, "").or_fail());
    for (const char letter : reply) {
      const std::uint64_t before = count_of(shard_counter::bytes_received);
      co_await play.peer().write(std::string(1, letter)).or_fail();
      co_await until([&] { return count_of(shard_counter::bytes_received) != before; }).or_fail();
    }
  };
  EXPECT_EQ(co_await beside(play.fetch(), dribble).or_fail(), "abcde");
  EXPECT_EQ(co_await play.on_same_connection(play.fetch(), reply).or_fail(), "abcde");
}

TASK_TEST(responses, without_a_length_end_with_a_close_but_not_with_a_reset) {
  stage play;
  const std::string reply = "HTTP/1.1 200 OK\r\n\r\nall";
  EXPECT_EQ(co_await play.on_new_connection(play.fetch(), reply, true).or_fail(), "all");
  auto got = co_await play.on_new_connection(play.client.get(play.url()), reply).or_fail();
  play.peer().abort();
  EXPECT_THAT(co_await got.read_all(), fails_with(std::errc::connection_reset, "response's body"));
}

TASK_TEST(responses, that_are_cut_short_or_malformed_say_so_and_name_the_server) {
  std::string chatter;
  for (int count = 0; count < 33; ++count) chatter += "HTTP/1.1 102 Processing\r\n\r\n";
  const std::vector<std::tuple<std::string, errc, std::string>> cases{
      {"", errc::unexpected_end, "without a response"},
      {"HTTP/1.1 200 OK\r\n", errc::unexpected_end, "within the response's header"},
      {ten_bytes_ok + "abc", errc::unexpected_end, "7 bytes before the end"},
      {chunked_ok + "1\r\na\r\n", errc::unexpected_end, "before the last chunk"},
      {chunked_ok + "1\r\nab\r\n", errc::protocol_error, "malformed chunks"},
      {"220 mail\r\n", errc::protocol_error, "not HTTP"},
      {"HTTP/1.1 101 Switching\r\n\r\n", errc::protocol_error, "switched protocols"},
      {chatter + ok(""), errc::protocol_error, "more than 32 interim"},
      {ok("", "A: " + std::string(100, 'a') + "\r\n"), errc::protocol_error, "more than 100 bytes"},
  };
  stage play(patient([](auto& own) { own.header_limit = 100; }));
  for (const auto& [reply, code, words] : cases) {
    const auto got = co_await play.on_new_connection(
        body_of(play.client.get(play.url("/secret?secret"))), reply, true);
    EXPECT_THAT(got, fails_with(code, words));
    EXPECT_THAT(got.error().message(), StartsWith("GET " + play.url(": ")));
    EXPECT_THAT(got.error().message(), Not(HasSubstr("secret")));
  }
}

TASK_TEST(responses, give_what_came_before_a_failure_and_then_fail_for_good) {
  stage play;
  auto got =
      co_await play.on_new_connection(play.client.get(play.url()), chunked_ok + "1\r\na\r\n?")
          .or_fail();
  EXPECT_EQ((co_await got.read().or_fail()).text(), "a");
  EXPECT_EQ((co_await got.read()).error(), errc::protocol_error);
  EXPECT_EQ((co_await got.read_all()).error(), errc::protocol_error);
}

TASK_TEST(responses, lose_nothing_to_a_cancelled_read_or_to_the_limit) {
  stage play;
  auto got =
      co_await play.on_new_connection(play.client.get(play.url()), chunked_ok + "3\r\nabc\r\n")
          .or_fail();
  EXPECT_EQ((co_await within(1ms, got.read_all())).error(), errc::timed_out);
  co_await play.peer().write("2\r\nde\r\n0\r\n\r\n").or_fail();
  EXPECT_THAT(co_await got.read_all(4), fails_with(errc::limit_exceeded, "longer than 4 bytes"));
  EXPECT_EQ((co_await got.read_all(5).or_fail()).text(), "abcde");

  got = co_await play.on_same_connection(play.client.get(play.url()), ten_bytes_ok).or_fail();
  EXPECT_EQ((co_await got.read_all(9)).error(), errc::limit_exceeded);
}

TASK_TEST(streaming, holds_back_a_server_whose_response_is_not_read) {
  stage play;
  auto got = co_await play.on_new_connection(play.client.get(play.url()), "HTTP/1.1 200 OK\r\n\r\n")
                 .or_fail();
  const std::string written = co_await write_until_stuck(play.peer()).or_fail();
  EXPECT_LT(written.size(), 2'000'000U);
  const buffer body = co_await beside(got.read_all(), [&]() -> task<> {
                        co_await play.peer().close().or_fail();
                      }).or_fail();
  EXPECT_TRUE(body.text() == written);
}

TASK_TEST(streaming, holds_back_a_body_that_the_server_does_not_read_and_then_gives_up) {
  stage play(patient([](auto& own) { own.body_timeout = 50ms; }));
  std::size_t given = 0;
  EXPECT_THAT(co_await play.client.send(
                  {.method = "PUT", .url = play.url(), .read_body = endless_body(given)}),
              fails_with(errc::timed_out, "sending the request's body: timed out after 50ms"));
  EXPECT_LT(given, 2'000'000U);
}

TASK_TEST(streaming, hears_a_server_that_answers_without_reading_the_body) {
  stage play;
  std::size_t given = 0;
  for (const bool closes : {false, true}) {
    const auto refuse = [&]() -> task<> {
      co_await play.accept().or_fail();
      co_await play.peer().read().or_fail();
      co_await play.peer().write("HTTP/1.1 413 No\r\nContent-Length: 3\r\n\r\nbig").or_fail();
      co_await play.peer().flush().or_fail();
      if (closes) play.peer().abort();
    };
    auto put =
        play.client.send({.method = "PUT", .url = play.url(), .read_body = endless_body(given)});
    EXPECT_EQ(co_await beside(body_of(std::move(put)), refuse).or_fail(), "big");
  }
  // Neither connection has had a whole request, so neither will do for another.
  co_await play.warm_up().or_fail();
}

TASK_TEST(streaming, waits_for_as_long_as_the_server_takes_some_of_the_body) {
  // Without a length the client waits for room after the piece, and with one for the response.
  std::string piece;
  piece.resize(32'000'000, 'x');
  for (const bool has_length : {false, true}) {
    stage play(patient(
        [&](auto& own) { (has_length ? own.response_timeout : own.body_timeout) = 200ms; }));
    const auto sip_and_then_stop = [&]() -> task<> {
      co_await play.accept().or_fail();
      for (int sip = 0; sip < 100; ++sip) {
        co_await skip(play.peer(), 65'536).or_fail();
        co_await sleep_for(5ms).or_fail();
      }
    };
    http::client_request put{.method = "PUT", .url = play.url(), .read_body = pieces_of({piece})};
    if (has_length) put.content_length = piece.size();
    EXPECT_THAT(co_await beside(play.client.send(std::move(put)), sip_and_then_stop),
                fails_with(errc::timed_out, has_length ? "waiting for the response" : "sending"));
  }
}

const std::string accepted = "HTTP/1.1 202 Accepted\r\nContent-Length: ";

TASK_TEST(an_early_success, is_given_by_send_once_the_request_is_sent) {
  stage play;
  const auto answer_and_then_read = [&]() -> task<> {
    co_await play.accept().or_fail();
    co_await play.peer().write(accepted + "0\r\n\r\n").or_fail();
    co_await read_through(play.peer(), "the end").or_fail();
  };
  buffer large(std::string(4'000'000, 'x') + "the end");
  auto put = play.client.send({.method = "PUT", .url = play.url(), .body = std::move(large)});
  EXPECT_EQ((co_await beside(std::move(put), answer_and_then_read).or_fail()).status(), 202);
  if (testing::Test::HasFailure()) co_return;
  EXPECT_EQ(co_await play.on_same_connection(play.fetch(), ok("next")).or_fail(), "next");
}

TASK_TEST(an_early_success, ends_its_body_once_the_request_is_sent_even_after_a_cancellation) {
  stage play;
  const auto begin_to_answer = [&]() -> task<> {
    co_await play.accept().or_fail();
    co_await play.peer().write(accepted + "2\r\n\r\n").or_fail();
  };
  buffer large(std::string(4'000'000, 'x') + "the end");
  auto put = play.client.send({.method = "PUT", .url = play.url(), .body = std::move(large)});
  auto got = co_await beside(std::move(put), begin_to_answer).or_fail();
  co_await play.peer().write("ok").or_fail();
  EXPECT_EQ((co_await within(20ms, got.read_all())).error(), errc::timed_out);
  const buffer body = co_await beside(got.read_all(), [&]() -> task<> {
                        co_await read_through(play.peer(), "the end").or_fail();
                      }).or_fail();
  EXPECT_EQ(body.text(), "ok");
}

TASK_TEST(an_early_success, is_a_failure_if_the_server_takes_no_more) {
  stage play(patient([](auto& own) { own.body_timeout = 100ms; }));
  const auto only_answer = [&]() -> task<> {
    co_await play.accept().or_fail();
    (void)co_await play.peer().write(accepted + "0\r\n\r\n");
  };
  std::size_t given = 0;
  auto put =
      play.client.send({.method = "PUT", .url = play.url(), .read_body = endless_body(given)});
  EXPECT_THAT(co_await beside(std::move(put), only_answer),
              fails_with(errc::timed_out, "sending the request's body"));
}

http::response echo_as_it_comes(http::request& asked) {
  return {200, "", [&asked](http::body_writer& out) -> task<> {
            for (;;) {
              buffer piece = co_await asked.read().or_fail();
              if (piece.empty()) co_return;
              co_await out.write(std::move(piece)).or_fail();
            }
          }};
}

TEST(streaming, goes_both_ways_at_once_with_our_own_server) {
  const auto visit = [](tcp::connection& probe) -> task<> {
    const std::string url = "http://" + probe.peer_address()->to_string();
    // Far more than all the queues on the way can hold.
    const std::string text = random_text(4'000'000);
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < text.size(); at += 9'999)
      pieces.push_back(text.substr(at, 9'999));
    http::client client(patient());
    EXPECT_TRUE(co_await body_of(client.send({.method = "POST", .url = url, .body = buffer(text)}))
                    .or_fail() == text);
    EXPECT_TRUE(co_await body_of(
                    client.send({.method = "POST", .url = url, .read_body = pieces_of(pieces)}))
                    .or_fail() == text);
    EXPECT_EQ(count_of(shard_counter::accepts), 2U);  // the probe's and one more
  };
  with_server(echo_as_it_comes, visit, {.connection = narrow});
}

TASK_TEST(deadlines, name_the_stage) {
  stage silent(patient([](auto& own) { own.response_timeout = 20ms; }));
  EXPECT_THAT(co_await silent.fetch(),
              fails_with(errc::timed_out, "waiting for the response: timed out after 20ms"));

  stage stalled(patient([](auto& own) { own.body_timeout = 20ms; }));
  EXPECT_THAT(co_await stalled.on_new_connection(stalled.fetch(), ten_bytes_ok + "abc"),
              fails_with(errc::timed_out, "reading the response's body: timed out after 20ms"));
  co_await until_ended(stalled.peer()).or_fail();
}

TASK_TEST(deadlines, are_not_put_off_by_a_header_that_trickles) {
  stage play(patient([](auto& own) { own.response_timeout = 100ms; }));
  const auto trickle = [&]() -> task<> {
    co_await play.accept().or_fail();
    (void)co_await play.peer().write("HTTP/1.1 200 ");
    while (co_await play.peer().write("a")) co_await sleep_for(5ms).or_fail();
    co_await sleep_for(forever).or_fail();
  };
  const auto got = co_await race(play.fetch(), trickle);
  EXPECT_EQ(got.error(), errc::timed_out);
  EXPECT_THAT(got.error().message(), testing::HasSubstr("waiting for the response"));
}

TASK_TEST(deadlines, cover_connecting) {
  // Linux drops the handshakes for which a listener's queue has no room. It holds one more than
  // the backlog.
  const tcp::listener full = co_await tcp::listen(any_port, {.backlog = 1}).or_fail();
  std::vector<tcp::connection> queued;
  while (queued.size() < 2) queued.push_back(co_await tcp::connect(full.local_address()).or_fail());
  http::client client(patient([](auto& own) {
    own.connect_timeout = 20ms;
    own.response_timeout = 5s;
  }));
  EXPECT_THAT(co_await client.get(url_of(full)),
              fails_with(errc::timed_out, "opening a connection: timed out after 20ms"));
}

TASK_TEST(deadlines, cover_the_tls_handshake) {
  const stage silent;
  const std::string url = "https" + silent.url().substr(4);
  http::client_options settings = patient();
  settings.tls =
      co_await tls::client_context::load({.verify = false, .handshake_timeout = 20ms}).or_fail();
  const auto by_context = co_await http::client(settings).get(url);
  EXPECT_THAT(by_context, fails_with(errc::timed_out, "starting TLS"));
  EXPECT_THAT(by_context.error().message(), HasSubstr("20ms"));

  settings.tls =
      co_await tls::client_context::load({.verify = false, .handshake_timeout = forever}).or_fail();
  settings.connect_timeout = 30ms;
  EXPECT_THAT(co_await http::client(settings).get(url), fails_with(errc::timed_out, "after 30ms"));
}

TASK_TEST(deadlines, of_the_caller_end_the_request_and_its_connection) {
  stage play;
  co_await play.warm_up().or_fail();
  EXPECT_EQ((co_await within(5ms, play.fetch())).error(), errc::timed_out);
  co_await until_ended(play.peer()).or_fail();
  co_await play.warm_up().or_fail();
}

TASK_TEST(clients, name_a_server_that_is_not_there) {
  stage play;
  const std::string url = play.url();
  play.server.close();
  EXPECT_THAT(co_await play.client.get(url),
              fails_with(std::errc::connection_refused, url.substr(0, url.size() - 1)));
}

TASK_TEST(clients, reach_a_unix_socket) {
  const address local =
      address::unix_socket("@pinshard-http-client-" + std::to_string(::getpid())).value();
  stage play(patient([&](auto& own) { own.connect_to = local; }));
  play.server = co_await tcp::listen(local).or_fail();
  const auto fetch = [&] { return body_of(play.client.get("http://site.test/")); };
  EXPECT_EQ(co_await play.on_new_connection(fetch(), ok("one")).or_fail(), "one");
  EXPECT_EQ(co_await play.on_same_connection(fetch(), ok("two")).or_fail(), "two");
}

TASK_TEST(clients, refuse_options_that_cannot_work) {
  const stage play;
  for (const http::client_options& settings : {http::client_options{.max_connections = 0},
                                               {.max_connections_per_origin = 0},
                                               {.body_timeout = 0s},
                                               {.header_limit = 1}}) {
    EXPECT_THAT(co_await http::client(settings).get(play.url()),
                fails_with(errc::invalid_argument, "http::client_options"));
  }
}

}  // namespace
}  // namespace pinshard::test
