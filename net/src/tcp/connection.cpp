// Ties a connection to its stream.
#include <pinshard/net/tcp/connection.hpp>

#include "settings.hpp"
#include "transport_choice.hpp"

namespace pinshard::tcp {

connection::~connection() {
  if (stream_ != nullptr) stream_->disown();
}

void connection::abort() noexcept {
  stream().abort();
}

result<address> connection::local_address() const {
  return stream().local_address();
}

result<address> connection::peer_address() const {
  return stream().peer_address();
}

result<> connection::set_no_delay(bool on) {
  return stream().set_no_delay(on);
}

void connection::set_idle_timeout(duration timeout) noexcept {
  stream().set_idle_timeout(timeout);
}

bool connection::draining() const noexcept {
  stream().require_home();
  return stream().draining();
}

bool connection::should_shed() const noexcept {
  stream().require_home();
  return stream().should_shed(stream().home().recent_time());
}

bool connection::should_move() noexcept {
  return stream().offer_move();
}

task<connection> connect(address peer, options settings) {
  co_await detail::check(settings).or_fail();
  if (peer.family() == address_family::any) {
    co_return error(errc::invalid_argument, "connecting to " + peer.to_string() +
                                                ": the address needs a host, such as 127.0.0.1");
  }
  detail::fill_in_queue_limits(settings);
  detail::transport* carrier = co_await detail::transport_to_reach(peer, settings).or_fail();
  result<connection> made = co_await carrier->connect(peer, settings);
  if (made || made.error() == errc::cancelled) co_return made;
  co_return made.error().during("connecting to " + peer.to_string());
}

}  // namespace pinshard::tcp
