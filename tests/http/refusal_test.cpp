// Requests that are malformed, ambiguous, too large or too slow.
#include "http_test.hpp"

namespace pinshard::test {
namespace {

using namespace std::string_literals;

const std::string smuggled = request_for("GET /smuggled");

/// The one answer has `status`, and the request behind the bad one is never served.
void expect_refusal(int status, const std::string& sent,
                    const http::server_options& settings = {}) {
  SCOPED_TRACE(testing::PrintToString(sent.substr(0, 200)));
  const std::string received = answer_to(echo_body, sent + smuggled, settings);
  EXPECT_THAT(received, StartsWith("HTTP/1.1 " + std::to_string(status)));
  EXPECT_THAT(received, HasSubstr(closing));
  EXPECT_EQ(received.find("\nHTTP/1.1 "), std::string::npos);
}

std::string post(const std::string& fields, const std::string& body = "") {
  return request_for("POST /", fields) + body;
}

TEST(a_malformed_request_line, gets_400) {
  for (const std::string& line : {"GET /"s,
                                  "GET  / HTTP/1.1"s,
                                  "GET /a b HTTP/1.1"s,
                                  "GET / HTTP/1.1 "s,
                                  "GET / http/1.1"s,
                                  "GET / HTTP/11"s,
                                  "GET / HTTP/2x0"s,
                                  "GET http://:80/ HTTP/1.1"s,
                                  "G@T / HTTP/1.1"s,
                                  " GET / HTTP/1.1"s,
                                  "GET /\0 HTTP/1.1"s,
                                  "GET\t/ HTTP/1.1"s,
                                  "GET a HTTP/1.1"s,
                                  "GET * HTTP/1.1"s,
                                  "GET /#a HTTP/1.1"s,
                                  "GET /%zz HTTP/1.1"s,
                                  "GET /%4 HTTP/1.1"s,
                                  "GET ftp://a/ HTTP/1.1"s,
                                  "GET http:///a HTTP/1.1"s,
                                  "GET http://me@a/ HTTP/1.1"s,
                                  "\x16\x03\x01"s}) {
    expect_refusal(400, line + "\r\nHost: here\r\n\r\n");
  }
}

TEST(a_malformed_field, gets_400) {
  for (const std::string& field : {"Name : value"s, ": value"s, "No colon"s, "A\0: b"s, "A: b\0c"s,
                                   "A: b\rc"s, "A: b\nC: d"s, "A: b\r\n folded"s, "\tA: b"s}) {
    expect_refusal(400, post(field + "\r\n"));
  }
  expect_refusal(400, "GET / HTTP/1.1\r\n Host: here\r\n\r\n");
}

TEST(a_host_that_is_missing_repeated_or_malformed, gets_400) {
  expect_refusal(400, "GET / HTTP/1.1\r\n\r\n");
  expect_refusal(400, post("Host: here\r\n"));
  for (const std::string host : {"a b", "a/b", "a:b", "me@a", "a:1:2", "[::1", "[::1]a", "<a>"}) {
    expect_refusal(400, "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n");
  }
}

TEST(a_body_whose_length_is_in_doubt, gets_400) {
  for (const std::string& fields :
       {"Content-Length: 5\r\nContent-Length: 6\r\n"s, "Content-Length: 5, 6\r\n"s,
        "Content-Length: +5\r\n"s, "Content-Length: -5\r\n"s, "Content-Length: 0x5\r\n"s,
        "Content-Length: 5 5\r\n"s, "Content-Length:\r\n"s,
        "Content-Length: 18446744073709551621\r\n"s, "Content-Length: 5\r\n" + chunked,
        chunked + "Content-Length: 5\r\n", chunked + chunked, "Transfer-Encoding: gzip\r\n"s,
        "Transfer-Encoding: gzip, chunked\r\n"s, "Transfer-Encoding: chunked, gzip\r\n"s,
        "Transfer-Encoding: xchunked\r\nContent-Length: 5\r\n"s, "Transfer-Encoding:\r\n"s}) {
    expect_refusal(400, post(fields, "0\r\n\r\n"));
  }
  expect_refusal(400, "POST / HTTP/1.0\r\n" + chunked + "\r\n0\r\n\r\n");
}

TEST(malformed_chunks, get_400) {
  for (const std::string& body : {"\r\n"s,
                                  "g\r\n"s,
                                  "-1\r\n"s,
                                  "0x1\r\na\r\n"s,
                                  " 1\r\na\r\n"s,
                                  "1 \r\na\r\n"s,
                                  "1 1\r\na\r\n"s,
                                  "1\na\r\n"s,
                                  "1\r\na\n"s,
                                  "1\r\nab\r\n"s,
                                  "1\rxa\r\n"s,
                                  "1\r\na\rx"s,
                                  "1;a\nb\r\na\r\n"s,
                                  "1;a\rb\r\na\r\n"s,
                                  "10000000000000001\r\na\r\n"s,
                                  "0\r\nNo colon\r\n"s,
                                  "0\r\n: a\r\n"s,
                                  "0\r\nA: b\n"s,
                                  "0\r\n A: b\r\n"s,
                                  "1;" + std::string(5000, 'x') + "\r\na\r\n",
                                  std::string(5000, '0') + "1\r\na\r\n"}) {
    expect_refusal(400, post(chunked, body + "0\r\n\r\n"));
  }
}

TEST(what_the_server_does_not_do, gets_the_status_that_says_so) {
  expect_refusal(505, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  expect_refusal(501, request_for("CONNECT there:443"));
  expect_refusal(417, post("Expect: a-miracle\r\n"));
}

TEST(a_request_that_is_cut_short, gets_400) {
  for (const std::string& sent : {"GET / HT"s, post("Content-Length: 5\r\n", "four"),
                                  post(chunked, "1\r\na\r\n"), post(chunked, "0\r\n")}) {
    EXPECT_THAT(answer_to(echo_body, sent), HasSubstr("cut short"));
  }
}

TEST(what_can_never_become_a_head, is_refused_without_waiting_for_more) {
  for (const std::string sent : {"GET / HTTP/1.1\n", "\x16\x03\x01"}) {
    const auto wait_for_the_close = [&](tcp::connection& client) -> task<> {
      co_await client.write(sent).or_fail();
      EXPECT_THAT(co_await read_text(client).or_fail(), StartsWith("HTTP/1.1 400"));
    };
    with_server(echo_body, wait_for_the_close, {.header_timeout = forever});
  }
}

TEST(each_limit, admits_its_size_and_refuses_one_byte_more) {
  const http::server_options small{.line_limit = 100, .header_limit = 200, .body_limit = 300};
  const auto filler = [](std::size_t size) { return std::string(size, 'x'); };
  const std::vector<std::pair<int, std::function<std::string(std::size_t)>>> cases{
      {414, [&](std::size_t over) { return request_for("GET /" + filler(86 + over)); }},
      {431, [&](std::size_t over) { return post("A: " + filler(183 + over) + "\r\n"); }},
      {431,
       [&](std::size_t over) {
         return post(chunked, "0\r\nA: " + filler(195 + over) + "\r\n\r\n");
       }},
      {413,
       [&](std::size_t over) {
         return post("Content-Length: " + std::to_string(300 + over) + "\r\n", filler(300 + over));
       }},
      {413,
       [&](std::size_t over) {
         const std::string last = over == 0 ? "c\r\n" : "d\r\n";
         return post(chunked,
                     "120\r\n" + filler(288) + "\r\n" + last + filler(12 + over) + "\r\n0\r\n\r\n");
       }},
  };
  for (const auto& [status, make] : cases) {
    EXPECT_THAT(answer_to(echo_body, make(0), small), StartsWith("HTTP/1.1 200")) << status;
    expect_refusal(status, make(1), small);
  }
  expect_refusal(413, post(chunked, "1;" + filler(400) + "\r\na\r\n0\r\n\r\n"), small);
}

TEST(the_default_limits, admit_what_browsers_send_and_stop_a_head_that_never_ends) {
  const std::string large =
      request_for("GET /" + std::string(8000, 'x'), "Cookie: " + std::string(50'000, 'x') + "\r\n");
  EXPECT_EQ(answer_to(echo_body, large), ok(""));
  EXPECT_THAT(answer_to(echo_body, "GET /" + std::string(2'000'000, 'x')), HasSubstr(" 414 "));
  EXPECT_THAT(answer_to(echo_body, "GET / HTTP/1.1\r\nA: " + std::string(2'000'000, 'x')),
              HasSubstr(" 431 "));
}

TEST(a_sender_that_trickles, gets_408) {
  const http::server_options brisk{
      .header_timeout = 20ms, .body_timeout = 20ms, .min_body_rate = 100'000};
  for (const std::string& start : {"GET / HTTP/1.1\r\nA: "s, post("Content-Length: 9999999\r\n")}) {
    const auto trickle = [&](tcp::connection& client) {
      return with_group([&](task_group& both) -> task<> {
        co_await client.write(start).or_fail();
        both.spawn([&]() -> task<> {
          while (co_await client.write("x")) co_await sleep_for(5ms).or_fail();
        });
        EXPECT_THAT(co_await read_text(client).or_fail(), StartsWith("HTTP/1.1 408"));
        both.cancel();
      });
    };
    with_server(echo_body, trickle, brisk);
  }
}

TEST(the_timeouts, count_neither_the_handlers_time_nor_that_between_requests) {
  const auto dawdle = [](http::request& asked) -> task<http::response> {
    co_await sleep_for(30ms).or_fail();
    co_return co_await echo_body(asked);
  };
  const auto ask_twice = [](tcp::connection& client) -> task<> {
    for (int round = 0; round < 2; ++round) {
      co_await client.write(post("Content-Length: 2\r\n", "hi\r\n")).or_fail();
      EXPECT_EQ(co_await read_through(client, "hi").or_fail(), ok("hi"));
      co_await sleep_for(30ms).or_fail();
    }
  };
  with_server(dawdle, ask_twice, {.header_timeout = 10ms, .body_timeout = 10ms});
}

TEST(an_idle_connection, is_closed_without_a_word) {
  const auto wait = [](tcp::connection& client) -> task<> {
    EXPECT_EQ(co_await read_text(client).or_fail(), "");
  };
  with_server(echo_body, wait, {.connection = {.idle_timeout = 10ms}});
}

TASK_TEST(options_that_are_out_of_range, are_named) {
  const result<> served = co_await http::serve(any_port, echo_body, {.line_limit = 1});
  EXPECT_THAT(served.error().message(), HasSubstr("line_limit"));
}

}  // namespace
}  // namespace pinshard::test
