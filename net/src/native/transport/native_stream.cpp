// Makes a control block do what its stream wants.
#include "native_stream.hpp"

#include "addresses.hpp"

namespace pinshard::detail::native {

result<address> native_stream::local_address() const {
  require_home();
  if (socket_ == nullptr) {
    return error_while(errc::closed, "asking for a connection's address");
  }
  return address_of(socket_->path().local, socket_->path().local_port);
}

result<address> native_stream::peer_address() const {
  if (result<address> local = local_address(); !local) return local;
  return address_of(socket_->path().remote, socket_->path().remote_port);
}

result<> native_stream::set_no_delay(bool on) {
  require_home();
  if (socket_ == nullptr) return error_while(errc::closed, "setting no_delay");
  socket_->set_no_delay(on);
  return {};
}

void native_stream::advance() noexcept {
  receive();
  send();
  if (!wants_data() || socket_->stalled()) [[unlikely]] {
    repay_loans();
  }
  if (!should_release()) [[likely]] {
    return;
  }
  control_block* socket = std::exchange(socket_, nullptr);
  should_reset() ? socket->abort() : socket->close();
  on_released();
}

void native_stream::on_data(buffer data) noexcept {
  shard_counters& tally = home().tally();
  tally.add(shard_counter::receives);
  tally.add(shard_counter::bytes_received, data.size());
  on_input(std::move(data));
}

void native_stream::receive() noexcept {
  while (socket_->held() != 0 && wants_data()) on_data(socket_->take_held());
  const bool ended = socket_->input_ended() || socket_->failure() != 0;
  if (!wants_data()) return;
  if (ended) {
    on_input_ended(socket_->input_ended() ? 0 : socket_->failure());
  } else {
    socket_->ask_for_more();
  }
}

void native_stream::send() noexcept {
  if (socket_->failure() != 0) [[unlikely]] {
    if (should_send() || should_end_output()) on_output_failed(socket_->failure());
    return;
  }
  std::size_t sent = 0;
  while (should_send() && socket_->send_room() != 0) {
    buffer piece = take_output(socket_->send_room());
    sent += piece.size();
    socket_->write(std::move(piece));
  }
  if (should_send()) socket_->await_room();
  if (sent != 0) {
    home().tally().add(shard_counter::sends);
    home().tally().add(shard_counter::bytes_sent, sent);
  }
  if (should_end_output()) {
    socket_->end_output();
    on_output_ended();
  }
}

}  // namespace pinshard::detail::native
