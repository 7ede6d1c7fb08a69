// A WebSocket client, against a server of raw bytes and against our own.
#include "raw_peer.hpp"

#include "../../net/src/websocket/keys.hpp"
#include "../support/certificates.hpp"

#include <set>

namespace pinshard::test {
namespace {

using websocket::client_options;

const std::string status_101 = "HTTP/1.1 101 Switching Protocols\r\n";
const std::string upgraded = "Upgrade: WebSocket\r\nConnection: upgrade\r\n";
/// A raw_server puts the right proof in place of the question mark.
const std::string proof = "Sec-WebSocket-Accept: ?\r\n";
const std::string good_answer = status_101 + upgraded + proof + "\r\n";

class raw_server {
 public:
  /// Has a client shake hands with it, and says `answer` to that.
  task<websocket::connection> meet(std::string answer, client_options settings = {}) {
    connected_pair pair = co_await connect_pair().or_fail();
    from_.emplace(link_.emplace(std::move(pair.server)));
    result<websocket::connection> made = errc::failed;
    co_await together([&] { return reply(answer); },
                      [&]() -> task<> {
                        made = co_await websocket::start_as_client(std::move(pair.client),
                                                                   "ws://there:81/a?b", settings);
                      })
        .or_fail();
    co_return made;
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): only after meet()
  tcp::connection& link() { return *link_; }
  tcp::reader& from() { return *from_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

  std::string request;
  std::string key;

 private:
  task<> reply(std::string answer) {
    constexpr std::string_view name = "Sec-WebSocket-Key: ";
    request = co_await read_head(from()).or_fail();
    key = request.substr(request.find(name) + name.size(), 24);
    if (const std::size_t at = answer.find('?'); at != std::string::npos) {
      answer.replace(at, 1, detail::ws::proof_of(key));
    }
    co_await link().write(answer).or_fail();
  }

  std::optional<tcp::connection> link_;
  std::optional<tcp::reader> from_;
};

TASK_TEST(a_client, asks_as_the_rfc_says_and_keeps_what_follows_the_answer) {
  raw_server server;
  const std::string answer = "HTTP/1.1 103 Early Hints\r\n\r\n" + status_101 + upgraded + proof +
                             "Sec-WebSocket-Protocol: v1\r\n\r\n" + frame(fin | text_op, "early");
  const client_options settings{.protocols = {"v2", "v1"}, .headers = {{"Origin", "http://me"}}};
  websocket::connection client = co_await server.meet(answer, settings).or_fail();
  EXPECT_EQ(server.request,
            "GET /a?b HTTP/1.1\r\nHost: there:81\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            "Sec-WebSocket-Key: " +
                server.key +
                "\r\nSec-WebSocket-Version: 13\r\nOrigin: http://me\r\n"
                "Sec-WebSocket-Protocol: v2, v1\r\n\r\n");
  EXPECT_EQ(client.protocol(), "v1");
  EXPECT_EQ(co_await next_text(client).or_fail(), "early");

  raw_server other;
  co_await other.meet(good_answer).or_fail();
  EXPECT_NE(other.key, server.key);
}

TASK_TEST(a_client, refuses_a_wrong_answer_and_says_what_was_wrong) {
  const std::string good = status_101 + upgraded + proof;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HTTP/1.1 302 Found\r\nLocation: /\r\n", "answered 302"},
      {"HTTP/1.0 101 Old\r\n" + upgraded + proof, "HTTP/1.0"},
      {status_101 + "Upgrade: h2c\r\nConnection: upgrade\r\n" + proof, "Upgrade field"},
      {status_101 + "Upgrade: websocket\r\n" + proof, "Connection field"},
      {status_101 + upgraded, "Accept"},
      {status_101 + upgraded + "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n", "Accept"},
      {good + "Sec-WebSocket-Extensions: permessage-deflate\r\n", "extension"},
      {good + "Sec-WebSocket-Protocol: v2\r\n", "not offered"},
      {"SSH-2.0\r\n", "opening a WebSocket to ws://there:81"},
  };
  for (const auto& [answer, complaint] : cases) {
    raw_server server;
    const error why = (co_await server.meet(answer + "\r\n", {.protocols = {"v1"}})).error();
    EXPECT_EQ(why, errc::protocol_error) << answer;
    EXPECT_THAT(why.message(), HasSubstr(complaint));
  }
}

TASK_TEST(a_client, gives_up_on_a_server_that_never_answers_or_leaves) {
  connected_pair silent = co_await connect_pair().or_fail();
  const auto late = co_await websocket::start_as_client(std::move(silent.client), "ws://there",
                                                        {.handshake_timeout = 10ms});
  EXPECT_EQ(late.error(), errc::timed_out);
  EXPECT_THAT(late.error().message(), HasSubstr("handshake_timeout"));
  EXPECT_THAT(co_await read_text(silent.server).or_fail(), StartsWith("GET / "));

  connected_pair leaving = co_await connect_pair().or_fail();
  co_await leaving.server.close_write().or_fail();
  EXPECT_EQ((co_await websocket::start_as_client(std::move(leaving.client), "ws://there")).error(),
            errc::unexpected_end);
}

TASK_TEST(a_client, sends_nothing_for_a_wrong_url_or_field) {
  const auto expect_refused = [](std::string url, client_options settings = {}) -> task<> {
    connected_pair pair = co_await connect_pair().or_fail();
    const auto made = co_await websocket::start_as_client(std::move(pair.client), url, settings);
    EXPECT_EQ(made.error(), errc::invalid_argument) << url;
    EXPECT_EQ(co_await read_text(pair.server).or_fail(), "");
  };
  for (const char* url : {"http://there/", "ws://there/#part", "ws://there/a b", "there"}) {
    co_await expect_refused(url).or_fail();
  }
  const std::vector<std::pair<std::string, std::string>> fields{
      {"A", "b\r\nC: d"}, {"A b", "c"}, {"sec-websocket-key", "x"}, {"Content-Length", "1"}};
  for (const auto& field : fields) {
    co_await expect_refused("ws://there", {.headers = {field}}).or_fail();
  }
}

TASK_TEST(a_client, masks_each_frame_with_a_new_key_and_says_1001_when_destroyed) {
  raw_server server;
  std::set<std::string> keys;
  {
    websocket::connection client = co_await server.meet(good_answer).or_fail();
    for (int sent = 0; sent != 200; ++sent) {
      co_await client.write_text("the same").or_fail();
      const short_frame came = co_await read_frame(server.from()).or_fail();
      EXPECT_EQ(came.payload, "the same");
      keys.insert(came.key);
    }
  }
  EXPECT_GT(keys.size(), 195U);
  co_await expect_close(server.from(), 1001).or_fail();
}

TASK_TEST(a_client, refuses_a_masked_frame) {
  raw_server server;
  auto client = co_await server.meet(good_answer + masked(fin | text_op, "x")).or_fail();
  EXPECT_EQ((co_await client.read()).error(), errc::protocol_error);
  co_await expect_close(server.from(), 1002).or_fail();
  EXPECT_EQ(count_of(shard_counter::websocket_refusals), 1U);
}

TASK_TEST(a_client, leaves_it_to_the_server_to_end_the_stream) {
  raw_server server;
  const std::string answer = good_answer + frame(fin | close_op, code_bytes(4000));
  auto client = co_await server.meet(answer, {.close_timeout = forever}).or_fail();
  EXPECT_EQ(co_await next_text(client).or_fail(), "(closed)");
  co_await expect_close(server.from(), 4000).or_fail();
  EXPECT_EQ((co_await cancel_once_waiting(client.close())).error(), errc::cancelled);
  co_await server.link().close_write().or_fail();
  co_await client.close().or_fail();
}

TASK_TEST(a_client, that_aborts_wakes_its_reader) {
  raw_server server;
  websocket::connection client = co_await server.meet(good_answer).or_fail();
  co_await together([&]() -> task<> { EXPECT_EQ((co_await client.read()).error(), errc::closed); },
                    [&] { client.abort(); })
      .or_fail();
  EXPECT_EQ((co_await server.from().read()).error(), std::errc::connection_reset);
}

TEST(a_client, reads_from_our_server_while_several_tasks_write) {
  constexpr unsigned each = 20;
  const auto answer = [](http::request& asked) { return websocket::accept(asked, echo_messages); };
  with_server(answer, [](tcp::connection& other) -> task<> {
    const address server = co_await other.peer_address().or_fail();
    auto client = co_await websocket::connect("ws://" + server.to_string()).or_fail();
    const auto write = [&](char letter) -> task<> {
      const std::string text(100'001, letter);
      for (unsigned sent = 0; sent != each; ++sent) co_await client.write_text(text).or_fail();
    };
    const auto read = [&]() -> task<> {
      for (unsigned came = 0; came != 2 * each; ++came) {
        const std::string text = co_await next_text(client).or_fail();
        EXPECT_TRUE(text == std::string(100'001, text.at(0)));
      }
    };
    co_await together([&] { return write('a'); }, [&] { return write('b'); }, read).or_fail();
    co_await client.close(close_code{4000}).or_fail();
    EXPECT_EQ(client.peer_closure().value_or(websocket::closure()).code, close_code{4000});
  });
}

TEST(a_client, speaks_tls_for_wss_and_only_to_a_server_that_it_trusts) {
  const certificate_authority authority;
  const auto identity = tls::server_context::load({.identities = {authority.issue("server")}});
  const auto trusting = tls::client_context::load({.authorities_file = authority.file()});
  ASSERT_TRUE(identity && trusting);
  const auto answer = [](http::request& asked) { return websocket::accept(asked, echo_messages); };
  const auto visit = [&](tcp::connection& other) -> task<> {
    const std::string url = "wss://" + (co_await other.peer_address().or_fail()).to_string();
    EXPECT_EQ((co_await websocket::connect(url)).error(), errc::bad_certificate);
    auto client = co_await websocket::connect(url, {.tls = *trusting}).or_fail();
    co_await client.write_text("secret").or_fail();
    EXPECT_EQ(co_await next_text(client).or_fail(), "secret");
    co_await client.close().or_fail();
  };
  with_server(answer, visit, {.connection = {.tls = *identity}});
}

}  // namespace
}  // namespace pinshard::test
