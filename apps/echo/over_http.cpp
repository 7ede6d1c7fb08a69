// Greets GET /plaintext, and gives any other request its own body back.
#include "over_http.hpp"

namespace echo {
namespace {

using namespace pinshard;

// Whatever the request said, so that no other site can make a browser run its page as ours.
constexpr std::string_view just_bytes = "application/octet-stream";

task<http::response> answer(http::request& asked, const workload* cost) {
  if (cost != nullptr) co_await cost->perform().or_fail();
  if (asked.path() == "/plaintext" && (asked.method() == "GET" || asked.method() == "HEAD")) {
    co_return http::response(200, "text/plain", "Hello, World!");
  }
  // All of it first, since most clients read nothing until they have sent everything.
  buffer body = co_await asked.read_all().or_fail();
  if (asked.content_length()) co_return http::response(200, just_bytes, std::move(body));
  co_return http::response(200, just_bytes,
                           [body = std::move(body)](http::body_writer& out) mutable {
                             return out.write(std::move(body));
                           });
}

}  // namespace

http::handler over_http(const workload* cost) {
  return [cost](http::request& asked) { return answer(asked, cost); };
}

}  // namespace echo
