// Makes a socket do what its stream wants.
#include "socket_stream.hpp"

#include "socket.hpp"

namespace pinshard::detail::kernel {

result<address> socket_stream::local_address() const {
  require_home();
  return local_address_of(socket_);
}

result<address> socket_stream::peer_address() const {
  require_home();
  return peer_address_of(socket_);
}

result<> socket_stream::set_no_delay(bool on) {
  require_home();
  return kernel::set_no_delay(socket_, on);
}

void socket_stream::advance() noexcept {
  if (should_release()) [[unlikely]] {
    release();
    return;
  }
  driver& io = home().io();
  if (should_send()) {
    if (!send_.busy()) io.send(send_, socket_.number(), output());
  } else if (should_end_output()) {
    if (const int failure = end_output(socket_); failure != 0) {
      on_output_failed(failure);
    } else {
      on_output_ended();
    }
  }

  if (receive_.busy()) {
    if (input_room() == 0) io.cancel(receive_);
  } else if (input_room() != 0) {
    io.receive(receive_, socket_.number(), input_room());
  }
}

/// Cancel, drain, close. Closing first would cancel nothing and send no FIN, and an entry that was
/// not yet submitted would go to the descriptor's next owner.
void socket_stream::release() noexcept {
  home().io().cancel(receive_);
  home().io().cancel(send_);
  if (receive_.busy() || send_.busy()) return;
  if (should_reset()) reset_on_close(socket_);
  home().io().forget_socket(send_);
  socket_.close();
  on_released();
}

std::uint32_t socket_stream::unacknowledged() const noexcept {
  return unacknowledged_bytes(socket_);
}

std::uint32_t socket_stream::undelivered() const noexcept {
  return unread_bytes(socket_);
}

int socket_stream::take_pending_error() noexcept {
  return take_error(socket_);
}

void socket_stream::on_send_result(int value) noexcept {
  if (value < 0) {
    on_output_failed(-value);
  } else {
    on_output_taken(static_cast<std::size_t>(value));
  }
}

void socket_stream::on_send_settled() noexcept {
  if (!output_at_rest()) request_advance();
}

}  // namespace pinshard::detail::kernel
