// Ties a WebSocket connection to its endpoint.
#include <pinshard/net/websocket/connection.hpp>

#include "endpoint.hpp"

namespace pinshard::detail::ws {

message_wait::progress message_wait::start() {
  return endpoint_->begin(*this) ? progress::done : progress::pending;
}

void message_wait::interrupt() noexcept {
  endpoint_->withdraw(*this);
}

}  // namespace pinshard::detail::ws

namespace pinshard::websocket {

connection::~connection() {
  if (endpoint_ != nullptr) endpoint_->disown();
}

task<> connection::write(message whole) {
  return endpoint().write(std::move(whole));
}

task<> connection::close(close_code code, std::string reason) {
  return endpoint().close(code, std::move(reason));
}

void connection::abort() noexcept {
  endpoint().abort();
}

std::optional<closure> connection::peer_closure() const {
  return endpoint().peer_closure();
}

std::string_view connection::protocol() const noexcept {
  return endpoint().protocol();
}

result<address> connection::peer_address() const {
  return endpoint().link().peer_address();
}

}  // namespace pinshard::websocket
