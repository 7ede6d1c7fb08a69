// An HTTP server, and a client that calls it.
#include "check.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/net/http/client.hpp>
#include <pinshard/net/http/encoding.hpp>
#include <pinshard/net/http/handler.hpp>
#include <pinshard/net/http/request.hpp>
#include <pinshard/net/http/response.hpp>
#include <pinshard/net/http/router.hpp>
#include <pinshard/net/http/server.hpp>
#include <pinshard/net/http/static_files.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace program {

using namespace pinshard;

struct user {
  std::string name;
};

task<http::response> sign_in(http::request& asked, const http::handler& next) {
  const auto name = asked.header("x-user");
  if (!name) co_return http::failure(401, "who are you?").during("a secret");
  asked.attach(user{std::string(*name)});
  http::response answer = co_await next(asked).or_fail();
  answer.set_header("Cache-Control", "private");
  co_return answer;
}

http::response greet(http::request& asked) {
  EXPECT(asked.status_for(http::failure(409)) == 409 && asked.status_for(errc::failed) == 500);
  EXPECT(std::as_const(asked).attached<int>() == nullptr);
  return http::text("hello, " + asked.attached<user>()->name);
}

bool has_field(const std::vector<http::field>& fields, std::string_view name,
               std::string_view value) {
  return std::ranges::any_of(
      fields, [&](const http::field& each) { return each.name == name && each.value == value; });
}

http::response inspect(http::request& asked) {
  EXPECT(asked.method() == "GET" && asked.target() == "/items/a%20b?size=x+l&all=");
  EXPECT(asked.path() == "/items/a%20b" && asked.host() == "shop.test");
  EXPECT(asked.route() == "/items/{id}" && asked.parameter("id") == "a b");
  EXPECT(asked.query("size") == "x l" && !asked.query("colour") && asked.queries().size() == 2);
  EXPECT(has_field(asked.headers(), "Host", "shop.test") && asked.content_length() == 0U);
  EXPECT(asked.peer_address()->is_loopback() && !asked.draining());

  http::response answer = http::json("[]");
  answer.add_header("Set-Cookie", "a=1");
  answer.add_header("Set-Cookie", "b=2");
  return answer;
}

task<http::response> echo_whole(http::request& asked) {
  co_return http::response(200, "application/octet-stream", co_await asked.read_all().or_fail());
}

http::response echo_in_pieces(http::request& asked) {
  http::body_source copy = [&asked](http::body_writer& out) -> task<> {
    for (;;) {
      buffer piece = co_await asked.read().or_fail();
      if (piece.empty()) break;
      co_await out.write(std::move(piece)).or_fail();
      co_await out.flush().or_fail();
    }
    co_await out.write("!").or_fail();
  };
  return {200, "text/plain", std::move(copy)};
}

http::handler files() {
  std::filesystem::create_directory("site");
  std::ofstream("site/home.gmi") << "home";
  std::ofstream("site/.hidden") << "hidden";
  const http::static_files_options options{.index = "home.gmi",
                                           .dot_files = true,
                                           .cache_control = "no-cache",
                                           .content_types = {{"gmi", "text/gemini"}}};
  EXPECT(!http::static_files("missing"));
  return http::static_files("site", options).value();
}

http::handler shop() {
  const auto name_the_method = [](http::request& asked) { return http::text(asked.method()); };
  const http::middleware members_only = sign_in;
  http::router routes;
  routes.get("/items/{id}", inspect);
  routes.patch("/items/{id}", name_the_method);
  routes.del("/items/{id}", name_the_method);
  routes.add("PURGE", "/items/{id}", name_the_method);
  routes.post("/echo", echo_whole);
  routes.put("/echo", echo_in_pieces);
  routes.get("/me", http::wrap(greet, members_only));
  routes.get("/site/{file...}", files());
  routes.get("/old", [](http::request&) { return http::redirect("/new", 301); });
  routes.get("/bug", [](http::request&) -> result<http::response> { return errc::failed; });
  routes.otherwise([](http::request&) { return http::html("<p>Not here.", 404); });
  return [routes](http::request& asked) { return routes(asked); };
}

/// Such as "200 hello".
task<std::string> ask(http::client& client, http::client_request request) {
  request.url.insert(0, "http://shop.test");
  http::client_response answer = co_await client.send(std::move(request)).or_fail();
  const buffer body = co_await answer.read_all(http::client_response::default_limit).or_fail();
  co_return std::to_string(answer.status()) + " " + std::string(body.text());
}

task<> ask_each_route(http::client& client) {
  for (const std::string method : {"PATCH", "DELETE", "PURGE"}) {
    EXPECT(co_await ask(client, {.method = method, .url = "/items/1"}).or_fail() ==
           "200 " + method);
  }
  EXPECT((co_await ask(client, {.url = "/echo"}).or_fail()).starts_with("405"));
  EXPECT((co_await ask(client, {.url = "/bug"}).or_fail()).starts_with("500"));
  EXPECT(
      (co_await ask(client, {.url = "/" + std::string(2000, 'x')}).or_fail()).starts_with("414"));
  EXPECT(co_await ask(client, {.url = "/nothing"}).or_fail() == "404 <p>Not here.");
  EXPECT(co_await ask(client, {.url = "/site/.hidden"}).or_fail() == "200 hidden");

  const std::string refusal = co_await ask(client, {.url = "/me"}).or_fail();
  EXPECT(refusal.starts_with("401") && refusal.contains("who are you?"));
  EXPECT(!refusal.contains("a secret"));
  http::client_request signed_in{.url = "/me", .headers = {{"X-User", "root"}}};
  EXPECT(co_await ask(client, std::move(signed_in)).or_fail() == "200 hello, root");
}

task<> send_bodies(http::client& client) {
  http::client_request whole{.method = "POST", .url = "/echo", .body = buffer("abc")};
  EXPECT(co_await ask(client, std::move(whole)).or_fail() == "200 abc");

  auto pieces = [left = 2]() mutable -> task<buffer> { co_return buffer(left-- > 0 ? "ab" : ""); };
  http::client_request streamed{
      .method = "PUT", .url = "/echo", .read_body = pieces, .content_length = 4};
  EXPECT(co_await ask(client, std::move(streamed)).or_fail() == "200 abab!");
}

task<> read_headers(http::client& client) {
  auto item = co_await client.get("http://shop.test/items/a%20b?size=x+l&all=").or_fail();
  EXPECT(item.header("content-type").value_or("").starts_with("application/json"));
  EXPECT(has_field(item.headers(), "Set-Cookie", "a=1") &&
         has_field(item.headers(), "Set-Cookie", "b=2"));
  EXPECT(item.content_length() == 2U);
  EXPECT((co_await item.read().or_fail()).text().starts_with("["));

  const auto moved = co_await client.get("http://shop.test/old").or_fail();
  EXPECT(moved.status() == 301 && moved.header("Location") == "/new");
  const auto home = co_await client.get("http://shop.test/site/").or_fail();
  EXPECT(home.header("Content-Type") == "text/gemini" &&
         home.header("Cache-Control") == "no-cache");
}

task<> a_server_and_its_client() {
  const http::server_options limits{.line_limit = 1024,
                                    .header_limit = 4096,
                                    .body_limit = 4096,
                                    .header_timeout = 1min,
                                    .body_timeout = 1min,
                                    .min_body_rate = 0,
                                    .shed = false};
  tcp::listener door = tcp::listen(address::loopback(0)).value();
  const http::client_options options{.max_connections = 8,
                                     .max_connections_per_origin = 8,
                                     .max_waiters = 8,
                                     .wait_timeout = 1min,
                                     .idle_timeout = 1min,
                                     .connect_timeout = 1min,
                                     .response_timeout = 1min,
                                     .body_timeout = 1min,
                                     .header_limit = 4096,
                                     .connect_to = door.local_address(),
                                     .connection = {.no_delay = true}};
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return http::serve(std::move(door), shop(), limits); });
    http::client client(options);
    co_await ask_each_route(client).or_fail();
    co_await send_bodies(client).or_fail();
    co_await read_headers(client).or_fail();
    servers.cancel();
  }).or_fail();
}

task<> mistakes() {
  const tcp::listener taken = tcp::listen(address::loopback(0)).value();
  const http::server_options options{.connection = {.backlog = 16}};
  const result<> served = co_await http::serve(taken.local_address(), greet, options);
  EXPECT(served.error() == std::errc::address_in_use);

  http::client client;
  const std::string with_a_password = "http://root:secret@" + taken.local_address().to_string();
  EXPECT((co_await client.get(with_a_password)).error() == errc::invalid_argument);
}

void responses() {
  http::response answer;
  EXPECT(answer.status() == 200 && answer.body().empty());
  answer = http::response(201, "text/csv", "a,b");
  answer.set_status(202);
  EXPECT(answer.status() == 202 && answer.body().text() == "a,b");
  answer.set_header("ETag", "1");
  answer.set_header("etag", "2");
  EXPECT(answer.header("ETAG") == "2" && http::response(204).status() == 204);
}

void main() {
  RUN(a_server_and_its_client);
  RUN(mistakes);
  responses();
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
