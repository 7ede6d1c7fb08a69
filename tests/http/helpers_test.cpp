// What handlers build their answers with: failures, redirections and encodings.
#include "http_test.hpp"

namespace pinshard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Not;
using testing::Pair;

std::string answer_for(const error& failed) {
  return answer_to([&](http::request&) { return result<http::response>(failed); },
                   request_for("GET /"));
}

TEST(a_failure, is_answered_with_its_status_and_its_reason) {
  EXPECT_THAT(answer_for(http::failure(404, "no such link")),
              AllOf(StartsWith("HTTP/1.1 404"), EndsWith("\r\n\r\n404 Not Found: no such link\n")));
  EXPECT_THAT(answer_for(http::failure(503)), EndsWith("\r\n\r\n503 Service Unavailable\n"));
}

TEST(a_failure, keeps_its_context_from_the_client) {
  for (const char* context : {"asking secret.test", "quoting 404 Not Found to secret.test"}) {
    EXPECT_THAT(answer_for(http::failure(404, "gone").during(context)),
                EndsWith("\r\n\r\n404 Not Found: gone\n"));
  }
}

TEST(a_failure, gives_its_whole_reason_even_if_that_quotes_its_status) {
  EXPECT_THAT(answer_for(http::failure(502, "they said: 502 Bad Gateway").during("asking")),
              EndsWith("\r\n\r\n502 Bad Gateway: they said: 502 Bad Gateway\n"));
}

TEST(a_failure, has_the_status_that_the_request_foretells) {
  const auto ending_with = [](const error& own, const std::string& body) {
    int foretold = 0;
    const auto handler = [&](http::request& asked) -> task<http::response> {
      const error unread = (co_await asked.read_all(1)).error();
      const error failed = own ? own : unread;
      foretold = asked.status_for(failed);
      co_return failed;
    };
    const std::string length = "Content-Length: " + std::to_string(body.size()) + "\r\n";
    const std::string answer = answer_to(handler, request_for("POST /", length) + body);
    EXPECT_THAT(answer, StartsWith("HTTP/1.1 " + std::to_string(foretold)));
    return foretold;
  };
  EXPECT_EQ(ending_with(errc::failed, "a"), 500);
  EXPECT_EQ(ending_with(http::failure(429).during("counting"), "a"), 429);
  EXPECT_EQ(ending_with({}, "ab"), 413);
  EXPECT_EQ(ending_with(http::failure(422, "the picture is too large"), "ab"), 422);
}

TEST(a_failure, of_another_kind_is_500_and_keeps_its_message_to_the_log) {
  for (const error& other : {error(errc::failed, "secret"), http::failure(200, "secret")}) {
    EXPECT_THAT(answer_for(other), AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("secret"))));
  }
}

TEST(a_redirection, has_its_location_unless_that_would_add_a_field) {
  const auto onward = [](http::request& asked) {
    return http::redirect(asked.query("to").value_or(""), 303);
  };
  EXPECT_THAT(answer_to(onward, request_for("GET /?to=/b")),
              AllOf(StartsWith("HTTP/1.1 303"), HasSubstr("\r\nLocation: /b\r\n")));
  EXPECT_THAT(answer_to(onward, request_for("GET /?to=/b%0D%0AA:b")), StartsWith("HTTP/1.1 500"));
}

TEST(a_response, whose_type_and_body_have_changed_places_is_a_failure) {
  const auto swapped = [](http::request&) { return http::response(200, "hello", "text/plain"); };
  EXPECT_THAT(answer_to(swapped, request_for("GET /")), StartsWith("HTTP/1.1 500"));
}

TEST(a_body, can_be_held_to_a_lower_limit_than_the_servers) {
  const auto four_bytes = [](http::request& asked) -> task<http::response> {
    const buffer body = co_await asked.read_all(4).or_fail();
    co_return plain(body.text());
  };
  const auto answer_for_body = [&](const std::string& fields, const std::string& body) {
    return answer_to(four_bytes, request_for("POST /", fields) + body);
  };
  const std::string chunked = "Transfer-Encoding: chunked\r\n";
  EXPECT_EQ(answer_for_body("Content-Length: 4\r\n", "abcd"), ok("abcd"));
  EXPECT_EQ(answer_for_body(chunked, "2\r\nab\r\n2\r\ncd\r\n0\r\n\r\n"), ok("abcd"));
  EXPECT_THAT(answer_for_body("Content-Length: 5\r\n", ""), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(answer_for_body(chunked, "2\r\nab\r\n3\r\ncde\r\n0\r\n\r\n"),
              StartsWith("HTTP/1.1 413"));
}

TEST(text, of_any_bytes_comes_back_from_a_form) {
  std::string all;
  for (int byte = 0; byte != 256; ++byte) all += static_cast<char>(byte);
  EXPECT_THAT(http::parse_form("a+b=" + http::percent_encode(all) + "&c").value(),
              ElementsAre(Pair("a b", all), Pair("c", "")));
  EXPECT_EQ(http::percent_encode("aZ9-._~ /\xc3"), "aZ9-._~%20%2F%C3");
}

TEST(a_form, has_a_limit_on_its_fields) {
  std::string form;
  for (int field = 0; field != 1000; ++field) form += "a&&";
  EXPECT_EQ(http::parse_form(form).value().size(), 1000U);
  EXPECT_THAT(answer_for(http::parse_form(form + "b").error()), StartsWith("HTTP/1.1 413"));
  EXPECT_EQ(http::parse_form(form + "b", 1001).value().size(), 1001U);
}

TEST(text, stays_text_in_a_page) {
  EXPECT_EQ(http::escape_html("<a b=\"c\" d='e'>&\xc3\xa9"),
            "&#60;a b=&#34;c&#34; d=&#39;e&#39;&#62;&#38;\xc3\xa9");
}

}  // namespace
}  // namespace pinshard::test
