// URLs and the heads of responses, without any I/O.
#include "../support/errors.hpp"

#include "http/client/response_head.hpp"
#include "http/client/url.hpp"

#include <pinshard/net/address.hpp>

#include <gmock/gmock.h>

#include <array>

namespace pinshard::detail::http1 {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::Not;

TEST(urls, are_taken_apart) {
  const std::vector<std::array<std::string, 4>> cases{
      {"http://example.com", "http://example.com", "example.com:80", "/"},
      {"HTTPS://Example.COM:443/A?b=C#d", "https://example.com", "example.com:443", "/A?b=C"},
      {"https://a:80?q=/@", "https://a:80", "a:80", "/?q=/@"},
      {"ws://[::1]:9000/x", "ws://[::1]:9000", "[::1]:9000", "/x"},
      {"wss://[2001:DB8::1]#/x", "wss://[2001:db8::1]", "[2001:db8::1]:443", "/"},
      {"http://a:/caf\xc3\xa9%0d%0a", "http://a", "a:80", "/caf%C3%A9%0d%0a"},
      {"http://127.0.0.1:65535//x", "http://127.0.0.1:65535", "127.0.0.1:65535", "//x"},
  };
  for (const auto& [text, origin, host_and_port, target] : cases) {
    const result<url> parsed = parse_url(text);
    ASSERT_TRUE(parsed) << text << ": " << parsed.error().message();
    EXPECT_EQ(parsed->origin(), origin);
    EXPECT_EQ(parsed->host_and_port(), host_and_port);
    EXPECT_EQ(parsed->target, target);
  }
}

TEST(urls, never_name_a_unix_socket) {
  EXPECT_FALSE(address::parse(parse_url("http://unix:80/")->host_and_port()));
}

TEST(urls, that_are_flawed_are_refused_and_not_quoted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "does not begin"},
      {"secret/x", "does not begin"},
      {"ftp://secret/", "does not begin"},
      {"http:secret", "does not begin"},
      {"http:///secret", "no host"},
      {"http://:80/secret", "no host"},
      {"http://me:secret@a/", "password"},
      {"http://me:secret/@a/", "port"},
      {"http://a\\@secret/", "password"},
      {"http://a/secret HTTP/1.1", "space"},
      {"http://a/secret\r\nX:y", "control"},
      {"http://a/secret\0"s, "control"},
      {"http://secret%0d/", "ASCII letters"},
      {"http://[::1/secret", "']'"},
      {"http://[secret]/", "IPv6"},
      {"http://[::1]80/", "port"},
      {"http://a:0/", "port"},
      {"http://a:65536/", "port"},
      {"http://a:+80/", "port"},
      {"http://" + std::string(255, 'a'), "too long"},
      {"http://a/" + std::string(url::longest, 'a'), "longer than"},
  };
  for (const auto& [text, words] : cases) {
    const error failure = parse_url(text).error();
    EXPECT_EQ(failure, errc::invalid_argument) << text;
    EXPECT_THAT(failure.message(), HasSubstr(words)) << text;
    EXPECT_THAT(failure.message(), Not(HasSubstr("secret")));
  }
}

response_head parsed(std::string_view text) {
  response_head head;
  EXPECT_EQ(response_parser().parse(text, head).value_or(0), text.size()) << text;
  return head;
}

TEST(response_heads, may_come_a_byte_at_a_time_and_one_after_another) {
  response_parser parser;
  response_head head;
  for (const std::string_view text : {"HTTP/1.1 103 Early Hints\r\nContent-Length: 7\r\n\r\n",
                                      "HTTP/1.1 404 No\r\nA: b\r\n\r\n"}) {
    for (std::size_t size = 0; size < text.size(); ++size) {
      EXPECT_EQ(parser.parse(text.substr(0, size), head).value(), 0U);
    }
    EXPECT_EQ(parser.parse(text, head).value(), text.size());
  }
  EXPECT_EQ(head.status, 404);
  EXPECT_EQ(head.reason, "No");
  EXPECT_EQ(head.fields, "A: b\r\n");
  EXPECT_EQ(head.length, std::nullopt);
}

TEST(response_heads, say_how_the_body_and_the_connection_end) {
  EXPECT_EQ(parsed("HTTP/1.1 200\r\ncontent-length: 5, 5\r\nContent-Length:5\r\n\r\n").length, 5U);
  EXPECT_TRUE(parsed("HTTP/1.1 200 \r\nTransfer-Encoding: Chunked\r\n\r\n").chunked);
  EXPECT_TRUE(parsed("HTTP/1.1 200 OK\r\n\r\n").keep_alive);
  EXPECT_FALSE(parsed("HTTP/1.1 200 OK\r\nConnection: a, Close\r\n\r\n").keep_alive);
  EXPECT_FALSE(parsed("HTTP/1.0 200 OK\r\n\r\n").keep_alive);
  EXPECT_TRUE(parsed("HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n\r\n").keep_alive);
}

TEST(response_heads, that_could_be_read_in_two_ways_are_refused) {
  const auto with = [](const std::string& lines) {
    return "HTTP/1.1 200 OK\r\n" + lines + "\r\n\r\n";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"SSH", "not HTTP"},
      {"\r\n", "not HTTP"},
      {"HTTP/2.0 200 OK\r\n\r\n", "not HTTP"},
      {"HTTP/1.\r\n\r\n", "status line"},
      {"HTTP/1.1 20 OK\r\n\r\n", "status line"},
      {"HTTP/1.1 099 OK\r\n\r\n", "status line"},
      {"HTTP/1.1 600 OK\r\n\r\n", "status line"},
      {"HTTP/1.1 2000\r\n\r\n", "status line"},
      {"HTTP/1.1 200 O\rK\r\n\r\n", "status line"},
      {"HTTP/1.1 200 OK\n\n", "CR LF"},
      {with("A: b\r\n c"), "folded"},
      {with("A : b"), "malformed header"},
      {with(": b"), "malformed header"},
      {with("A"), "malformed header"},
      {with("A: b\rc"), "malformed header"},
      {with("Connection: \"close\""), "Connection"},
      {with("Content-Length:"), "length"},
      {with("Content-Length: -1"), "length"},
      {with("Content-Length: +1"), "length"},
      {with("Content-Length: 1,"), "length"},
      {with("Content-Length: 1 1"), "length"},
      {with("Content-Length: 18446744073709551616"), "length"},
      {with("Content-Length: 1\r\nContent-Length: 2"), "length"},
      {with("Content-Length: 1\r\nTransfer-Encoding: chunked"), "and Transfer-Encoding"},
      {with("Transfer-Encoding: gzip, chunked"), "other than chunked"},
      {with("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"), "other than chunked"},
      {"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "HTTP/1.0"},
  };
  for (const auto& [text, words] : cases) {
    response_head head;
    const error failure = response_parser().parse(text, head).error();
    EXPECT_EQ(failure, errc::protocol_error) << text;
    EXPECT_THAT(failure.message(), HasSubstr(words)) << text;
  }
}

TEST(response_heads, have_a_limit_that_the_body_does_not_count_towards) {
  const std::string text = "HTTP/1.1 200 OK\r\nA: b\r\n\r\n";
  response_head head;
  EXPECT_EQ(response_parser(text.size()).parse(text + "body", head).value(), text.size());
  EXPECT_EQ(response_parser(text.size() - 1).parse(text, head).error(), errc::limit_exceeded);
}

}  // namespace
}  // namespace pinshard::detail::http1
