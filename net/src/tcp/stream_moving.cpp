// How a stream leaves one shard, and how its successor takes over on another.
#include "stream.hpp"

#include "balancer.hpp"

namespace pinshard::detail {

bool stream::offer_move() noexcept {
  require_home();
  if (!may_leave()) return false;
  const std::optional<unsigned> destination = home_->service<balancer>().destination_of(*this);
  return destination && leave_for(*destination);
}

void stream::note_work() noexcept {
  if (movable_) home_->service<balancer>().note_work(*this);
}

bool stream::leave_for(unsigned destination) noexcept {
  destination_ = static_cast<std::uint16_t>(destination);
  return leaving_ = may_leave();
}

bool stream::fit_to_move() const noexcept {
  return failure_ == 0 && input_stop_ == errc{} && !write_closed_ && !draining_;
}

void stream::put_back(buffer data) noexcept {
  if (read_closed_) return;
  home_->queue_memory().charge(data.size());
  input_.push_front(std::move(data));
  pause_if_full();
}

void stream::set_halted(bool halted) noexcept {
  halted_ = halted;
  leaving_ = false;
  request_advance();
}

/// If the peer has ended its stream, the socket tells the successor so again.
void stream::pack(stream_contents& into) noexcept {
  home_->queue_memory().refund(input_.size() + output_.size());
  into.socket = give_up_socket();
  into.input.take_over(input_);
  into.output.take_over(output_);
  into.settings = {
      .input_limit = input_limit_, .output_limit = output_limit_, .idle_timeout = idle_timeout_};
  released_ = true;
  disarm();
  if (!covered_) home_->tally().add(shard_counter::moves_out);
}

void stream::unpack(stream_contents& from) noexcept {
  input_.take_over(from.input);
  output_.take_over(from.output);
  home_->queue_memory().charge(input_.size() + output_.size());
  had_input_ = true;
  queued_input_came_ = stamp_of(home_->turn_time());
  pause_if_full();
}

}  // namespace pinshard::detail
