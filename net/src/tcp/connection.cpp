// Ties a connection and its waits to their stream.
#include <pinshard/net/tcp/connection.hpp>

#include "settings.hpp"
#include "transport.hpp"

namespace pinshard {
namespace detail {

input_wait::progress input_wait::start() {
  return stream_->begin(*this) ? progress::done : progress::pending;
}

void input_wait::interrupt() noexcept {
  stream_->withdraw(*this);
}

bool output_wait::starts_when_cancelled() const noexcept {
  return goal_ >= output_goal::close_write;
}

output_wait::progress output_wait::start() {
  return stream_->begin(*this) ? progress::done : progress::pending;
}

void output_wait::interrupt() noexcept {
  stream_->withdraw(*this);
}

}  // namespace detail

namespace tcp {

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

task<connection> connect(address peer, options settings) {
  co_await detail::check(settings).or_fail();
  if (peer.kind() == address::family::any) {
    co_return error(errc::invalid_argument, "connecting to " + peer.to_string() +
                                                ": the address needs a host, such as 127.0.0.1");
  }
  result<connection> made = co_await detail::local_transport().connect(peer, settings);
  if (made || made.error() == errc::cancelled) co_return made;
  co_return made.error().during("connecting to " + peer.to_string());
}

}  // namespace tcp
}  // namespace pinshard
