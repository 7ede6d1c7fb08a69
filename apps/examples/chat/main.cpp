// A chat: what one says at ws://HOST/rooms/NAME reaches everybody there, on whichever shard.
#include "page.hpp"
#include "rooms.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/http.hpp>
#include <pinshard/net/websocket.hpp>
#include <pinshard/sched/race.hpp>
#include <pinshard/sched/sharded.hpp>

namespace {

using namespace pinshard;
using chat::member;
using chat::rooms;
using websocket::close_code;

constexpr std::size_t longest_name = 64;
constexpr std::size_t longest_line = 4096;

/// Each line has reached every shard before the next is read, so a speaker's lines stay in order.
task<> publish_from(websocket::connection& peer, member& self, sharded<rooms> all) {
  for (;;) {
    const std::optional<websocket::message> said = co_await peer.read().or_fail();
    if (!said) co_return;
    if (said->kind != websocket::message_kind::text) {
      co_return co_await peer.close(close_code::unsupported_data, "only text").or_fail();
    }
    const auto line = std::make_shared<const std::string>(said->data.text());
    // Shielded, or a speaker who leaves just now might be heard on only some of the shards.
    co_await shielded(all.call_all(&rooms::deliver, self.room(), line)).or_fail();
    co_await self.keeping_up.wait().or_fail();
  }
}

task<> forward_to(websocket::connection& peer, member& self) {
  for (;;) {
    const chat::line said = co_await self.take().or_fail();
    co_await peer.write_text(*said).or_fail();
  }
}

/// However it ends for one of the three, the conversation is over.
task<> take_part(websocket::connection& peer, member& self, sharded<rooms> all) {
  (void)co_await race(publish_from(peer, self, all), forward_to(peer, self),
                      self.fell_behind.wait());
  co_await check_cancelled().or_fail();
  if (self.fell_behind.is_set()) {
    (void)co_await peer.close(close_code::policy_violation, "you read too slowly");
  }
}

result<http::response> join(const http::request& asked, const sharded<rooms>& all) {
  std::string room = asked.parameter("name");
  if (room.size() > longest_name) return http::text("a room's name is at most 64 bytes\n", 400);
  if (!all.local().can_join(room)) return http::text("there are too many rooms\n", 503);

  // Before the upgrade, so that a client whose handshake is over misses nothing.
  auto self = std::make_shared<member>(all.local(), std::move(room));
  auto converse = [self = std::move(self), all](websocket::connection& peer) {
    return take_part(peer, *self, all);
  };
  return websocket::accept(asked, std::move(converse),
                           {.message_limit = longest_line, .ping_interval = 1min});
}

task<> serve(app& running) {
  return with_sharded<rooms>([&running](const sharded<rooms>& all) {
    http::router routes;
    routes.get("/", [](http::request&) { return http::html(chat::page); });
    routes.get("/rooms/{name}", [all](http::request& asked) { return join(asked, all); });
    return http::serve(running.listen_address(), routes);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_app(argc, argv, {.description = "Chat rooms over WebSocket.", .port = 8080}, serve);
}
