// Chooses a socket's transport, and winds one down.
#include "transport.hpp"

#include "../kernel/socket_transport.hpp"
#include "../native/transport/native_transport.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>

namespace pinshard::detail {
namespace {

constexpr duration between_warnings = 1min;

result<transport*> choose(const address& place, const tcp::options& settings,
                          bool native_by_default) {
  if (place.kind() == address::family::unix_socket) {
    if (settings.stack != tcp::stack::native) {
      return static_cast<transport*>(&kernel::socket_transport::local());
    }
    return error(errc::invalid_argument, "only the kernel has Unix sockets");
  }
  const tcp::stack usual = native_by_default ? tcp::stack::native : tcp::stack::kernel;
  if (settings.stack.value_or(usual) == tcp::stack::kernel) {
    return static_cast<transport*>(&kernel::socket_transport::local());
  }
  if (auto& native = native::native_transport::local(); native.running()) {
    return static_cast<transport*>(&native);
  }
  return error(errc::unsupported,
               "the native stack is not running: give --stack dpdk, or call start_dpdk()");
}

}  // namespace

result<transport*> transport_to_listen_on(const address& local, const tcp::options& settings) {
  return choose(local, settings, native::native_transport::local().can_listen_on(local));
}

result<transport*> transport_to_reach(const address& peer, const tcp::options& settings) {
  const auto& native = native::native_transport::local();
  return choose(peer, settings,
                settings.source ? native.has_address(*settings.source) : native.is_neighbour(peer));
}

tcp::connection transport::own(stream& made, counter counted_as) noexcept {
  home_->tally().add(counted_as);
  streams_.push_back(made);
  return tcp::connection(made);
}

void transport::wind_down(time_point deadline) noexcept {
  streams_.for_each([](stream& each) {
    require(!each.owned(), "a connection outlived its runtime: destroy it in a task");
    each.drain();
  });
  home_->timers().arm(*this, deadline);
}

void transport::on_memory_tight() noexcept {
  streams_.for_each([](stream& each) { each.squeeze(); });
  if (streams_.empty() || home_->turn_time() < next_warning_) return;
  next_warning_ = home_->turn_time() + between_warnings;
  log_warning(
      "the connections' queues hold over {}, so each now gets only a little: look for peers that "
      "do not read, or raise --queue-memory",
      format_size(home_->limits().queue_memory));
}

void transport::on_deadline() noexcept {
  streams_.for_each([](stream& each) { each.abort(); });
}

}  // namespace pinshard::detail
