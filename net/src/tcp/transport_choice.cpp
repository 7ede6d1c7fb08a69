// The only part of TCP that names the transports, which are built on it.
#include "transport_choice.hpp"

#include "../kernel/socket_transport.hpp"
#include "../native/transport/native_transport.hpp"

namespace pinshard::detail {
namespace {

result<transport*> choose(const address& place, const tcp::options& settings,
                          bool native_by_default) {
  if (place.family() == address_family::unix_socket) {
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

tcp::connection adopt_moved(stream_contents& moved) {
  return kernel::socket_transport::local().adopt(moved);
}

}  // namespace pinshard::detail
