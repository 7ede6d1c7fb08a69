// Checks what the HTTP and WebSocket clients parse: URLs, and the heads of responses.
#include "../check.hpp"
#include "../input.hpp"
#include "http/client/response_head.hpp"
#include "http/client/url.hpp"
#include "http/head.hpp"
#include "http/syntax.hpp"

namespace pinshard::fuzz {
namespace {

using namespace detail::http1;

/// The size of the head, 0 if it is unfinished, or nothing if it is refused.
std::optional<std::size_t> size_of_head(pieces stream, std::size_t limit) {
  response_parser parser(limit);
  std::string so_far;
  for (std::string_view next = stream.next(); !next.empty(); next = stream.next()) {
    const exact_copy input(so_far += next);
    response_head head;
    const result<std::size_t> size = parser.parse(input.text(), head);
    if (!size) return std::nullopt;
    if (*size != 0) return *size;
  }
  return 0;
}

/// A line of cuts, and then what a server sends.
void check_response_head(std::string_view input) {
  const std::string_view cuts = take_line(input);
  for (const std::size_t limit : {64U, 1024U}) {
    const std::optional<std::size_t> size = size_of_head({input, ""}, limit);
    verify(size == size_of_head({input, cuts}, limit), "a head means the same wherever it is cut");
    verify(size.value_or(0) <= limit, "a head is within the limit");
  }
  response_head head;
  const std::size_t size = response_parser().parse(input, head).value_or(0);
  if (size == 0) return;
  verify(size == input.find("\r\n\r\n") + 4, "a head ends at the first empty line");
  verify(head.status >= 100 && head.status <= 599, "the status is in range");
  verify(!(head.chunked && head.length), "a body is framed in one way");
  verify(head.chunked == find_field(head.fields, "Transfer-Encoding").has_value() &&
             head.length.has_value() == find_field(head.fields, "Content-Length").has_value(),
         "no field that frames the body is overlooked");
  for (std::string_view lines = head.fields; !lines.empty();) {
    const http::field one = take_field(lines);
    verify(is_token(one.name) && std::ranges::all_of(one.value, is_value_char),
           "a field is safe to pass on");
  }
}

void check_client_url(std::string_view input) {
  const exact_copy text(input);
  const result<url> place = parse_url(text.text());
  if (!place) return;
  if (const std::string whole = place->origin() + place->target; whole.size() <= url::longest) {
    const result<url> again = parse_url(whole);
    verify(again && again->host_and_port() == place->host_and_port() &&
               again->secure == place->secure && again->target == place->target,
           "a URL reads back as itself");
  }
  verify(!place->host_and_port().starts_with("unix:"), "a URL names no Unix socket");
  if (!escapes_are_whole(place->target)) return;  // which is for the server to refuse
  const std::string host_line = "Host: " + place->authority() + "\r\n";
  const std::string sent = "GET " + place->target + " HTTP/1.1\r\n" + host_line + "\r\n";
  request_head head;
  verify(parse_head(sent, head) == sent.size() && head.target == place->target &&
             head.fields == host_line,
         "a server reads just the request that was meant");
}

const registration response_heads("response-head", check_response_head);
const registration client_urls("client-url", check_client_url);

}  // namespace
}  // namespace pinshard::fuzz
