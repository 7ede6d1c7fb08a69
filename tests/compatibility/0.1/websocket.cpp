// A WebSocket server, and clients that talk to it.
#include "check.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/websocket.hpp>
#include <pinshard/net/websocket/client.hpp>
#include <pinshard/net/websocket/connection.hpp>
#include <pinshard/net/websocket/message.hpp>
#include <pinshard/net/websocket/server.hpp>
#include <pinshard/sched/group.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace program {

using namespace pinshard;
using websocket::close_code;
using websocket::message_kind;

static_assert(sendable<websocket::message> && sendable<websocket::closure>);

/// Sends messages back, but for "close CODE" and "abort".
task<> obey(websocket::connection& peer) {
  while (std::optional<websocket::message> message = co_await peer.read().or_fail()) {
    const std::string text(message->data.text());
    if (text == "abort") co_return peer.abort();
    if (text.starts_with("close ")) {
      const auto code = static_cast<close_code>(std::stoi(text.substr(6)));
      co_await peer.close(code, "as asked").or_fail();
      co_return;
    }
    co_await peer.write(*std::move(message)).or_fail();
  }
}

result<http::response> upgrade(http::request& asked) {
  const websocket::server_options options{.protocols = {"chat.v2", "chat.v1"},
                                          .origins = {"https://shop.test"},
                                          .message_limit = 64,
                                          .close_timeout = 12 * websocket::default_close_timeout,
                                          .ping_interval = 1h};
  websocket::handler serve_one = obey;
  return websocket::accept(asked, std::move(serve_one), options);
}

task<bool> receives(websocket::connection& peer, message_kind kind, std::string text) {
  const std::optional<websocket::message> message = co_await peer.read().or_fail();
  co_return message.has_value() && message->kind == kind && message->data.text() == text;
}

task<websocket::closure> closure_after(std::string url, std::string text) {
  websocket::connection peer = co_await websocket::connect(url).or_fail();
  co_await peer.write_text(text).or_fail();
  EXPECT(!co_await peer.read().or_fail());
  co_return peer.peer_closure().value_or(websocket::closure());
}

task<> converse(address server) {
  const websocket::client_options options{.protocols = {"chat.v1"},
                                          .headers = {{"Origin", "https://shop.test"}},
                                          .handshake_timeout = 1min,
                                          .message_limit = 1024,
                                          .close_timeout = 1min,
                                          .ping_interval = forever,
                                          .connection = {.no_delay = true}};
  auto peer = co_await websocket::connect("ws://" + server.to_string(), options).or_fail();
  EXPECT(peer && peer.protocol() == "chat.v1" && peer.peer_address().value() == server);

  co_await peer.write_text("one").or_fail();
  co_await peer.write_binary(buffer("two").bytes()).or_fail();
  EXPECT(co_await receives(peer, message_kind::text, "one").or_fail());
  EXPECT(co_await receives(peer, message_kind::binary, "two").or_fail());
  EXPECT(!peer.peer_closure());
  co_await peer.close().or_fail();
  EXPECT((co_await peer.write_text("three")).error() == errc::closed);

  tcp::connection link = co_await tcp::connect(server).or_fail();
  peer = co_await websocket::start_as_client(std::move(link), "ws://shop.test/").or_fail();
  co_await peer.write({.kind = message_kind::text, .data = buffer("abort")}).or_fail();
  EXPECT(!co_await peer.read());
}

task<> end_in_every_way(std::string url) {
  for (const close_code code :
       {close_code::normal, close_code::going_away, close_code::protocol_error,
        close_code::unsupported_data, close_code::invalid_data, close_code::policy_violation,
        close_code::missing_extension, close_code::internal_error, close_code::service_restart,
        close_code::try_again_later, close_code::bad_gateway, close_code{4001}}) {
    const std::string order = "close " + std::to_string(static_cast<int>(code));
    const websocket::closure closure = co_await closure_after(url, order).or_fail();
    EXPECT(closure.code == code && closure.reason == "as asked");
  }
  const std::string too_long(65, 'x');
  EXPECT((co_await closure_after(url, too_long).or_fail()).code == close_code::message_too_big);
  EXPECT(websocket::closure().code == close_code::none);

  const websocket::client_options foreign{.headers = {{"Origin", "https://other.test"}}};
  EXPECT((co_await websocket::connect(url, foreign)).error() == errc::protocol_error);
}

task<> a_server_and_its_clients() {
  tcp::listener door = tcp::listen(address::loopback(0)).value();
  const address server = door.local_address();
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return http::serve(std::move(door), upgrade, {.shed = false}); });
    co_await converse(server).or_fail();
    co_await end_in_every_way("ws://" + server.to_string()).or_fail();
    servers.cancel();
  }).or_fail();
}

void main() {
  RUN(a_server_and_its_clients);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
