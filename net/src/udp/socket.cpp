// Ties a UDP socket to its endpoint.
#include <pinshard/net/udp/socket.hpp>

#include "../kernel/socket.hpp"
#include "endpoint.hpp"
#include "opening.hpp"

#include <pinshard/sched/scope.hpp>

namespace pinshard::udp {
namespace {

task<> flush_endpoint(std::shared_ptr<detail::udp_endpoint> open) {
  co_await open->flush().or_fail();
}

task<> close_endpoint(std::shared_ptr<detail::udp_endpoint> open) {
  result<> flushed = co_await open->flush();
  open->begin_close();
  co_await shielded(open->until_closed()).or_fail();
  co_await std::move(flushed).or_fail();
}

}  // namespace

socket::~socket() {
  if (endpoint_) endpoint_->begin_close();
}

task<> socket::flush() {
  return flush_endpoint(endpoint().shared_from_this());
}

task<> socket::close() {
  return close_endpoint(endpoint().shared_from_this());
}

address socket::local_address() const {
  return endpoint().local_address();
}

result<socket> bind(const address& local, const options& settings) {
  auto made = detail::open_bound_udp(local, settings, false);
  if (!made) return made.error();
  const result<address> bound = detail::kernel::local_address_of(*made);
  if (!bound) return bound.error();
  return socket(std::make_shared<detail::udp_endpoint>(
      *std::move(made), local.with_port(bound->port()), std::nullopt, settings));
}

result<socket> connect(const address& peer, const options& settings) {
  auto made = detail::open_connected_udp(peer, settings);
  if (!made) return made.error();
  const result<address> bound = detail::kernel::local_address_of(*made);
  if (!bound) return bound.error();
  return socket(std::make_shared<detail::udp_endpoint>(*std::move(made), *bound, peer, settings));
}

}  // namespace pinshard::udp
