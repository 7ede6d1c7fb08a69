// What goes onto the wire for a response, whole or streamed.
#include "http_test.hpp"

#include <stdexcept>

namespace pinshard::test {
namespace {

const std::string get = request_for("GET /");
const std::string internal_error = "HTTP/1.1 500 Internal Server Error";

http::handler streaming(const std::function<task<>(http::body_writer&)>& source,
                        std::optional<std::uint64_t> length = {}) {
  return [=](http::request& /*asked*/) { return http::response(200, "", source, length); };
}

task<> write_two_pieces(http::body_writer& out) {
  for (const char* piece : {"0123456789a", "", "b"}) co_await out.write(piece).or_fail();
}

TEST(a_response, has_its_fields_in_order_and_the_date) {
  const auto answer = [](http::request& /*asked*/) {
    http::response made = http::json("{}", 201);
    made.add_header("Set-Cookie", "a=1");
    made.add_header("X-Old", "1");
    made.add_header("Set-Cookie", "b=2");
    made.set_header("x-old", made.header("set-cookie").value_or(""));
    return made;
  };
  with_server(answer, [](tcp::connection& client) -> task<> {
    co_await client.write(request_for("GET /", closing)).or_fail();
    const std::string received = co_await read_text(client).or_fail();
    EXPECT_THAT(received,
                testing::ContainsRegex("\r\nDate: [MTWFS][a-z]{2}, [0-3][0-9] [A-S][a-z]{2} "
                                       "2[0-9]{3} [0-9]{2}:[0-9]{2}:[0-9]{2} GMT\r\n"));
    EXPECT_EQ(without_dates(received),
              "HTTP/1.1 201 Created\r\nContent-Type: application/json\r\nSet-Cookie: a=1\r\n"
              "Set-Cookie: b=2\r\nx-old: a=1\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}");
  });
}

TEST(a_response, has_no_body_where_http_has_none) {
  const auto with_status = [](http::request& asked) {
    return http::response(std::stoi(std::string(asked.path().substr(1))), "", "body");
  };
  EXPECT_EQ(answer_to(with_status, request_for("HEAD /200") + request_for("GET /204") +
                                       request_for("GET /205") + request_for("GET /304")),
            "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"
            "HTTP/1.1 205 Reset Content\r\nContent-Length: 0\r\n\r\n"
            "HTTP/1.1 304 Not Modified\r\n\r\n");
  EXPECT_EQ(answer_to(streaming(write_two_pieces), request_for("HEAD /")),
            "HTTP/1.1 200 OK\r\n" + chunked + "\r\n");
}

TEST(a_response_that_would_break_the_framing, becomes_500) {
  const auto reflect = [](http::request& asked) {
    http::response made(std::stoi(asked.query("status").value_or("200")));
    made.set_header(asked.query("name").value_or("Location"), asked.query("value").value_or("a"));
    return made;
  };
  EXPECT_THAT(answer_to(reflect, get), HasSubstr("Location: a"));
  for (const std::string query :
       {"value=a%0d%0aEvil:+1", "value=a%0aEvil:+1", "value=%00", "name=Evil:+1",
        "name=", "name=content-length", "name=Transfer-Encoding", "status=100", "status=600"}) {
    const std::string received = answer_to(reflect, request_for("GET /?" + query));
    EXPECT_THAT(received, StartsWith(internal_error)) << query;
    EXPECT_THAT(received, Not(HasSubstr("Evil")));
  }
}

TEST(a_handler_that_fails, gives_500_and_the_connection_goes_on) {
  const auto fails = [](http::request& asked) -> task<http::response> {
    if (asked.path() == "/throws") throw std::runtime_error("a secret");
    if (asked.path() == "/cancelled") co_return errc::cancelled;
    co_return error(errc::failed, "a secret");
  };
  const auto passes_on = [&](http::request& asked) {
    if (asked.path() == "/throws-early") throw std::runtime_error("a secret");
    return asked.path() == "/" ? echo_body(asked) : fails(asked);
  };
  for (const std::string path : {"/fails", "/throws", "/throws-early", "/cancelled"}) {
    const std::string received = answer_to(passes_on, request_for("GET " + path).append(get));
    EXPECT_THAT(received, StartsWith(internal_error));
    EXPECT_THAT(received, Not(HasSubstr("secret")));
    EXPECT_THAT(received, EndsWith(ok("")));
  }
}

TEST(a_handler_that_fails, is_logged_with_its_path_and_without_its_query) {
  const auto fails = [](http::request& /*asked*/) -> result<http::response> {
    set_log_level(log_level::error);
    return error(errc::failed, "no luck");
  };
  testing::internal::CaptureStderr();
  (void)answer_to(fails, request_for("GET /page?secret"));
  EXPECT_TRUE(flush_log(patience));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              EndsWith("the handler of GET '/page' failed: no luck\n"));
}

TEST(a_streamed_body, is_delimited_in_the_best_way_that_the_client_knows) {
  const std::string in_chunks =
      "HTTP/1.1 200 OK\r\n" + chunked + "\r\nb\r\n0123456789a\r\n1\r\nb\r\n0\r\n\r\n";
  EXPECT_EQ(answer_to(streaming(write_two_pieces), get + get), in_chunks + in_chunks);
  EXPECT_EQ(answer_to(streaming(write_two_pieces, 12), get), ok("0123456789ab"));
  EXPECT_EQ(
      answer_to(streaming(write_two_pieces), "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
      "HTTP/1.1 200 OK\r\n" + closing + "\r\n0123456789ab");
}

TEST(a_streamed_body_that_fails, gives_500_if_it_can_and_otherwise_never_looks_whole) {
  const auto fails_at_once = [](http::body_writer& /*out*/) -> task<> {
    co_await fail(errc::failed);
  };
  const auto fails_later = [](http::body_writer& out) -> task<> {
    co_await out.write("a").or_fail();
    co_await fail(errc::failed);
  };
  EXPECT_THAT(answer_to(streaming(fails_at_once), get), StartsWith(internal_error));
  EXPECT_EQ(answer_to(streaming(fails_later), get + get),
            "HTTP/1.1 200 OK\r\n" + chunked + "\r\n1\r\na\r\n");
  EXPECT_EQ(answer_to(streaming(write_two_pieces, 11), get + get), ok("0123456789a"));
  EXPECT_EQ(answer_to(streaming(write_two_pieces, 13), get + get) + "c", ok("0123456789abc"));
  with_server(streaming(fails_later), [](tcp::connection& client) -> task<> {
    co_await client.write("GET / HTTP/1.0\r\n\r\n").or_fail();
    EXPECT_EQ((co_await read_text(client)).error(), std::errc::connection_reset);
  });
}

TEST(a_streamed_body, can_pass_on_the_requests_while_that_is_still_coming) {
  const auto relay = [](http::request& asked) {
    return http::response(200, "", [&asked](http::body_writer& out) -> task<> {
      for (;;) {
        buffer piece = co_await asked.read().or_fail();
        if (piece.empty()) co_return;
        co_await out.write(std::move(piece)).or_fail();
      }
    });
  };
  with_server(relay, [](tcp::connection& client) -> task<> {
    co_await client.write(request_for("PUT /", chunked + "Expect: 100-continue\r\n")).or_fail();
    EXPECT_THAT(co_await read_through(client, "\r\n\r\n").or_fail(), HasSubstr(" 100 "));
    for (const std::string chunk : {"1\r\na\r\n", "1\r\nb\r\n", "0\r\n\r\n"}) {
      co_await client.write(chunk).or_fail();
      EXPECT_THAT(co_await read_through(client, chunk).or_fail(), Not(HasSubstr(closing)));
    }
  });
}

TEST(a_streamed_body, waits_for_a_slow_client) {
  std::size_t written = 0;
  const auto pour = [&](http::body_writer& out) -> task<> {
    for (;; written += 10'000) co_await out.write(std::string(10'000, 'x')).or_fail();
  };
  const auto read_late = [&](tcp::connection& client) -> task<> {
    co_await client.write(get).or_fail();
    co_await until([] { return count_of(shard_counter::write_waits) != 0; }).or_fail();
    co_await sleep_for(20ms).or_fail();
    EXPECT_LT(written, 2'000'000U);
    EXPECT_GE((co_await read_text(client, 5'000'000).or_fail()).size(), 5'000'000U);
  };
  with_server(streaming(pour), read_late, {.connection = narrow});
}

TEST(a_head, is_whole_whatever_the_sizes_of_its_pieces) {
  for (const std::uint64_t length : {0UL, 9UL, 10UL, 99UL, 100UL, UINT64_MAX}) {
    const auto promise = [&](http::request&) {
      return http::response(431, "", [](http::body_writer& out) { return out.flush(); }, length);
    };
    EXPECT_EQ(answer_to(promise, "HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
              "HTTP/1.1 431 Request Header Fields Too Large\r\nContent-Length: " +
                  std::to_string(length) + "\r\nConnection: keep-alive\r\n\r\n");
  }
  const std::string letters = "/abcdefghijklmnopqrstuvwxyz0123456789";
  for (std::size_t size = 1; size <= letters.size(); ++size) {
    const std::string type = letters.substr(0, size);
    EXPECT_EQ(http::response(200, type, "").header("Content-Type"), type);
  }
}

}  // namespace
}  // namespace pinshard::test
