// Takes connections from a listening port, on one shard or on all.
#include "native_acceptor.hpp"

#include "../../tcp/reception.hpp"
#include "addresses.hpp"

#include <pinshard/sched/time.hpp>

#include <fmt/core.h>

namespace pinshard::detail::native {
namespace {

// At the limit each shard looks for room this often. It is awake for its device anyway.
constexpr duration between_looks_for_room = 1ms;

}  // namespace

native_acceptor::door::door(const native_acceptor& owner)
    : port(std::make_unique<listening_port>(
          transport->stack().tcp(), host_of(owner.local_address()), owner.local_address().port(),
          socket_settings_of(owner.settings()), owner.backlog(), [this] { changed.set(); },
          owner.cookies_)) {}

task<> native_acceptor::door::wait() {
  while (port && !port->has_ready()) {
    changed.reset();
    co_await changed.wait().or_fail();
  }
  if (!port) co_await fail(error_while(errc::closed, "accepting"));
}

tcp::connection native_acceptor::door::accept(const tcp::options& settings) {
  transport->stack().tcp().tally().add(shard_counter::accepts);
  return transport->adopt(port->accept(), settings);
}

native_acceptor::native_acceptor(const address& local, const tcp::options& settings)
    : acceptor(local, settings), door_(*this) {}

std::string native_acceptor::carried_by() const {
  return fmt::format("{} and {}", home_->io().name(),
                     door_.transport->shared().machine.port->traits().name);
}

result<std::size_t> native_acceptor::connection_limit() const {
  const std::size_t most = door_.transport->shared().machine.limits.max_connections * shard_count();
  const std::size_t limit = settings().max_connections.value_or(most);
  if (limit <= most) return limit;
  return error(errc::limit_exceeded,
               fmt::format("the native stack holds at most {} connections on these shards: lower "
                           "--max-connections",
                           most));
}

task<tcp::connection> native_acceptor::accept() {
  home_->require_current("a listener was used off the shard that it belongs to");
  // Other tasks may run between the end of a wait and this, and take the connection.
  while (!door_.port || !door_.port->has_ready()) co_await door_.wait().or_fail();
  co_return door_.accept(settings());
}

task<> native_acceptor::feed(reception& server) {
  std::atomic<unsigned> open_doors = 0;
  co_await on_every_shard([&] { return feed_this_shard(server, open_doors); }).or_fail();
}

task<> native_acceptor::feed_this_shard(reception& server, std::atomic<unsigned>& open_doors) {
  std::optional<door> guest;
  door& mine = &shard::current() == home_ ? door_ : guest.emplace(*this);
  if (++open_doors == shard_count()) {
    // On the shard that has the port so far, which then cannot be in the middle of opening a stray.
    co_await call_on(home_->index(), [this] {
      door_.transport->shared().machine.flows.spread_port(local_address().port());
    }).or_fail();
  }
  for (bool paused = false;;) {
    co_await mine.wait().or_fail();
    if (!mine.port->has_ready()) continue;
    const bool was_paused = std::exchange(paused, !server.counted().try_admit_here());
    if (!paused) {
      server.start(mine.accept(settings()));
      continue;
    }
    if (!was_paused) server.note_pause(/*limited_by_open_files=*/false);
    co_await sleep_for(between_looks_for_room).or_fail();
  }
}

void native_acceptor::close() noexcept {
  if (!door_.port) return;
  home_->require_current("a listener was closed or destroyed off the shard that it belongs to");
  door_.port.reset();
  door_.transport->shared().machine.flows.free_port(local_address().port());
  door_.changed.set();
}

}  // namespace pinshard::detail::native
