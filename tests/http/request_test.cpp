// What a handler sees of a request, and how its body arrives.
#include "http_test.hpp"

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

void inspect(const std::string& sent, const std::function<void(http::request&)>& check) {
  const auto answer = [&](http::request& asked) { return check(asked), plain("seen"); };
  EXPECT_THAT(answer_to(answer, sent), EndsWith("seen"));
}

TEST(a_request, shows_its_line_and_its_fields) {
  const std::string fields = "X-One:  a b \t\r\nEmpty:\r\nx-one: c\r\n";
  inspect(request_for("PATCH /a%20b?c=d", fields), [](http::request& asked) {
    EXPECT_EQ(asked.method(), "PATCH");
    EXPECT_EQ(asked.target(), "/a%20b?c=d");
    EXPECT_EQ(asked.path(), "/a%20b");
    EXPECT_EQ(asked.host(), "here");
    EXPECT_EQ(asked.header("X-ONE"), "a b");
    EXPECT_EQ(asked.header("empty"), "");
    EXPECT_EQ(asked.header("X"), std::nullopt);
    EXPECT_EQ(asked.headers().size(), 4U);
    EXPECT_EQ(asked.headers().back().value, "c");
    EXPECT_EQ(asked.content_length(), 0U);
    EXPECT_TRUE(asked.peer_address()->is_loopback());
  });
}

TEST(a_query, is_decoded_as_a_form) {
  inspect(request_for("GET /?a=1+%2B%261&&b&%63=%C3%A9=&a=2&d=100%"), [](http::request& asked) {
    EXPECT_EQ(asked.query("a"), "1 +&1");
    EXPECT_EQ(asked.query("b"), "");
    EXPECT_EQ(asked.query("e"), std::nullopt);
    EXPECT_THAT(asked.queries(), ElementsAre(Pair("a", "1 +&1"), Pair("b", ""), Pair("c", "é="),
                                             Pair("a", "2"), Pair("d", "100%")));
  });
}

TEST(a_target_with_a_host, overrides_the_field) {
  inspect(request_for("GET HTTP://[::1]:80?a=b"), [](http::request& asked) {
    EXPECT_EQ(asked.host(), "[::1]:80");
    EXPECT_EQ(asked.path(), "/");
    EXPECT_EQ(asked.query("a"), "b");
  });
}

TEST(a_later_minor_version, counts_as_1_1) {
  EXPECT_EQ(answer_to(name_the_path, "GET / HTTP/1.7\r\nHost: here\r\n\r\n"), ok("/"));
}

TEST(requests, are_the_same_however_their_bytes_are_cut) {
  const std::string sent = "\r\n" + request_for("POST /", "Content-Length: 3\r\n") + "one\r\n" +
                           request_for("POST /", "Transfer-Encoding: CHUNKED\r\n") +
                           "01 ; a=\"b;c\"\r\nt\r\nA;x\r\nwo\r\n0\r\n\r\n.\r\n0\r\nSum: 1\r\n\r\n" +
                           request_for("GET /", closing);
  const std::string expected = ok("one") + ok("two\r\n0\r\n\r\n.") + ok("", closing);
  for (const std::size_t step : {1U, 2U, 3U, 7U, 50U, 1000U}) {
    with_server(echo_body, [&](tcp::connection& client) -> task<> {
      for (std::size_t at = 0; at < sent.size(); at += step) {
        const std::uint64_t before = count_of(shard_counter::receives);
        co_await client.write(sent.substr(at, step)).or_fail();
        co_await until([&] { return count_of(shard_counter::receives) > before; }).or_fail();
      }
      EXPECT_EQ(without_dates(co_await read_text(client).or_fail()), expected) << step;
    });
  }
}

TEST(the_head, outlasts_a_large_body) {
  const std::string body = random_text(3'000'000);
  const auto check = [&](http::request& asked) -> task<http::response> {
    const std::string_view path = asked.path();
    EXPECT_TRUE((co_await asked.read_all().or_fail()).text() == body);
    EXPECT_TRUE((co_await asked.read().or_fail()).empty());
    co_return plain(path);
  };
  const std::string sent = request_for("PUT /kept", "Content-Length: 3000000\r\n") + body;
  EXPECT_EQ(answer_to(check, sent + sent), ok("/kept") + ok("/kept"));
}

TEST(a_body_that_nobody_reads_yet, holds_its_sender_back) {
  event go_on;
  std::size_t sent = 0;
  const auto count_later = [&](http::request& asked) -> task<http::response> {
    co_await go_on.wait().or_fail();
    for (std::size_t seen = 0; seen < sent;) seen += (co_await asked.read().or_fail()).size();
    co_return plain("all");
  };
  const auto flood = [&](tcp::connection& client) -> task<> {
    co_await client.write(request_for("PUT /", "Content-Length: 60000000\r\n")).or_fail();
    sent = (co_await write_until_stuck(client).or_fail()).size();
    EXPECT_LT(sent, 2'000'000U);
    go_on.set();
    EXPECT_EQ(without_dates(co_await read_text(client).or_fail()), ok("all", closing));
  };
  with_server(count_later, flood, {.connection = narrow});
}

TEST(a_read_of_the_body_that_is_cancelled, loses_nothing) {
  event gave_up;
  const auto try_twice = [&](http::request& asked) -> task<http::response> {
    EXPECT_EQ((co_await within(1ms, asked.read_all())).error(), errc::timed_out);
    gave_up.set();
    co_return co_await echo_body(asked);
  };
  with_server(try_twice, [&](tcp::connection& client) -> task<> {
    co_await client.write(request_for("PUT /", "Content-Length: 4\r\n") + "ab").or_fail();
    co_await gave_up.wait().or_fail();
    co_await client.write("cd").or_fail();
    EXPECT_EQ(co_await read_through(client, "cd").or_fail(), ok("abcd"));
  });
}

TEST(a_body_that_the_handler_ignores, is_never_taken_for_a_request) {
  const std::string inner = request_for("GET /inner");
  const std::string with_length =
      request_for("PUT /a", "Content-Length: " + std::to_string(inner.size()) + "\r\n") + inner;
  const std::string in_chunks = request_for("PUT /b", chunked) + "1\r\nx\r\n0\r\n\r\n";
  const std::string malformed = request_for("PUT /c", chunked) + inner;
  EXPECT_EQ(answer_to(name_the_path, with_length + in_chunks + malformed + inner),
            ok("/a") + ok("/b") + ok("/c"));
}

TEST(a_large_body_that_the_handler_ignores, ends_the_connection) {
  std::string sent = request_for("PUT /", chunked);
  for (int i = 0; i < 40; ++i) sent += "10000\r\n" + std::string(0x10000, 'x') + "\r\n";
  EXPECT_EQ(answer_to(name_the_path, sent + "0\r\n\r\n" + request_for("GET /next")), ok("/"));
}

const std::string expecting = request_for("PUT /", "Expect: 100-Continue\r\nContent-Length: 2\r\n");

TEST(a_client_that_expects_100, gets_it_when_the_handler_first_reads) {
  with_server(echo_body, [](tcp::connection& client) -> task<> {
    for (int round = 0; round < 2; ++round) {
      co_await client.write(expecting).or_fail();
      EXPECT_EQ(co_await read_through(client, "\r\n\r\n").or_fail(),
                "HTTP/1.1 100 Continue\r\n\r\n");
      co_await client.write("hi").or_fail();
      EXPECT_EQ(co_await read_through(client, "hi").or_fail(), ok("hi"));
    }
  });
}

TEST(a_client_that_expects_100, is_spared_its_body_if_the_handler_never_reads) {
  EXPECT_EQ(answer_to(name_the_path, expecting), ok("/", closing));
  EXPECT_THAT(answer_to(echo_body, expecting, {.body_limit = 1}), StartsWith("HTTP/1.1 413"));
}

}  // namespace
}  // namespace pinshard::test
