// TLS. The working folder has authority.crt, which has signed server.crt for localhost and
// 127.0.0.1, and client.crt. Each of those two has a .key.
#include "check.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/tls.hpp>
#include <pinshard/net/tls/context.hpp>
#include <pinshard/net/websocket.hpp>
#include <pinshard/sched/group.hpp>

#include <chrono>
#include <string>
#include <tuple>
#include <utility>

namespace program {

using namespace pinshard;

static_assert(sendable<std::tuple<tls::server_context, tls::client_context, tls::session>>);

const tls::identity server_identity{.certificate_file = "server.crt", .key_file = "server.key"};

tls::server_context plain_server() {
  return tls::server_context::load({.identities = {server_identity}}).value();
}

tls::client_context trusting_client() {
  return tls::client_context::load({.authorities_file = "authority.crt"}).value();
}

task<> name_the_client(tcp::connection& peer) {
  const tls::session session = co_await tls::session_of(peer).or_fail();
  EXPECT(session.server_name == "localhost");
  co_await peer.write(session.peer_subject + "\n").or_fail();
}

task<> both_sides_show_certificates() {
  const tls::server_options serving{.identities = {server_identity},
                                    .protocols = {"chat/2", "chat/1"},
                                    .client_authorities_file = "authority.crt",
                                    .client_certificate_optional = false,
                                    .min_version = tls::version::tls_1_2,
                                    .handshake_timeout = 6 * tls::default_handshake_timeout};
  const tls::client_options calling{
      .authorities_file = "authority.crt",
      .verify = true,
      .identity = tls::identity{.certificate_file = "client.crt", .key_file = "client.key"},
      .protocols = {"chat/1"},
      .min_version = tls::version::tls_1_3,
      .handshake_timeout = 1min};
  const tls::server_context server = tls::server_context::load(serving).value();
  const tls::client_context client = tls::client_context::load(calling).value();
  EXPECT(server && !tls::server_context() && server.reload() && client.reload());

  tcp::listener door = tcp::listen(address::loopback(0), {.tls = server}).value();
  const std::string there = "localhost:" + std::to_string(door.local_address().port());
  const tcp::options by_ipv4{.source = address::loopback(0)};
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return tcp::serve(std::move(door), name_the_client); });
    tcp::connection peer = co_await tls::connect(there, client, by_ipv4).or_fail();
    const tls::session session = co_await tls::session_of(peer).or_fail();
    EXPECT(session.version == tls::version::tls_1_3 && !session.cipher.empty());
    EXPECT(session.protocol == "chat/1" && !session.resumed);
    EXPECT(session.peer_subject == "CN=server");
    EXPECT(session.peer_certificate.starts_with("-----BEGIN CERTIFICATE-----"));
    tcp::reader lines(peer);
    EXPECT((co_await lines.read_until("\n").or_fail()).text() == "CN=client\n");

    const tls::client_context the_systems;
    EXPECT((co_await tls::connect(there, the_systems, by_ipv4)).error() == errc::bad_certificate);
    servers.cancel();
  }).or_fail();
}

task<> on_an_open_connection() {
  tcp::listener door = tcp::listen(address::loopback(0)).value();
  tcp::connection client = co_await tcp::connect(door.local_address()).or_fail();
  tcp::connection server = co_await door.accept().or_fail();
  EXPECT(!tls::in_use(client));
  co_await with_group([&](task_group& sides) {
    sides.spawn([&] { return tls::start_as_server(server, plain_server()); });
    sides.spawn([&] { return tls::start_as_client(client, "127.0.0.1", trusting_client()); });
  }).or_fail();
  EXPECT(tls::in_use(client) && tls::in_use(server));
  co_await client.write("?").or_fail();
  EXPECT((co_await server.read().or_fail()).text() == "?");
}

task<> greet(websocket::connection& peer) {
  co_await peer.write_text("hello").or_fail();
}

task<> under_http_and_websocket() {
  http::router routes;
  routes.get("/", [](http::request&) { return http::text("hello"); });
  routes.get("/live", [](http::request& asked) { return websocket::accept(asked, greet); });
  tcp::listener door = tcp::listen(address::loopback(0), {.tls = plain_server()}).value();
  const std::string there = door.local_address().to_string();
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return http::serve(std::move(door), routes, {.shed = false}); });
    http::client client({.tls = trusting_client()});
    EXPECT((co_await client.get("https://" + there + "/").or_fail()).status() == 200);

    const websocket::client_options options{.tls = trusting_client()};
    auto live = co_await websocket::connect("wss://" + there + "/live", options).or_fail();
    const auto greeting = co_await live.read().or_fail();
    EXPECT(greeting && greeting->data.text() == "hello");
    servers.cancel();
  }).or_fail();
}

void main() {
  const tls::identity missing{.certificate_file = "missing.crt", .key_file = "server.key"};
  EXPECT(tls::server_context::load({.identities = {missing}})
             .error()
             .message()
             .contains("missing.crt"));
  RUN(both_sides_show_certificates);
  RUN(on_an_open_connection);
  RUN(under_http_and_websocket);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
