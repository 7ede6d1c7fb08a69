// Makes the stream below do what the one on top wants.
#include "layered_stream.hpp"

#include "balancer.hpp"

#include <algorithm>
#include <cstring>

namespace pinshard::detail {
namespace {

// What a layer adds to each of a connection's queues at most, and so the size of its sends.
constexpr std::uint32_t most_below = 128 * 1024;

}  // namespace

error layered_stream::obstacle_on(const stream& below) {
  below.require_home();
  require(below.reader_ == nullptr && below.writers_.empty() && below.dependent_ == nullptr,
          "TLS was started on a connection that another task is using");
  // They came in the clear, and would be read as if they had not.
  if (below.read_ahead_) return {errc::protocol_error, "a tcp::reader holds bytes that came early"};
  if (below.failure_ != 0) return below.failure();
  if (below.input_stop_ != errc{}) return below.input_stop_;
  return below.write_closed_ ? error(errc::closed) : error();
}

layered_stream::layered_stream(tcp::connection below) noexcept
    : layered_stream(stream_of(below), below) {}

layered_stream::layered_stream(stream& below, tcp::connection& owner) noexcept
    : stream(below.home(), {.input_limit = below.input_limit_,
                            .output_limit = below.output_limit_,
                            .idle_timeout = below.idle_timeout_}),
      below_(&below),
      owner_of_below_(std::move(owner)) {
  if (below.draining_) drain();
  below.draining_ = false;
  if (below.movable_) home().service<balancer>().forget(below);
  below.movable_ = false;
  below.covered_ = true;
  below.cover_ = this;
  below.idle_timeout_ = forever;
  below.input_limit_ = most_below;
  below.pause_if_full();
  below.disarm();
}

void layered_stream::advance() noexcept {
  follow_failure_below();
  if (below_->halted_ != halted_) below_->set_halted(halted_);
  receive();
  send();
  if (should_release()) [[unlikely]] {
    release();
  }
}

void layered_stream::follow_failure_below() noexcept {
  if (below_->failure_ != 0 && failure_ == 0) fail(below_->failure_);
}

void layered_stream::on_input_below() noexcept {
  receive();
  if (encoded_ == 0 && !output_at_rest()) request_advance();
}

void layered_stream::receive() noexcept {
  if (!input_ended_ && (!read_closed_ || needs_input())) [[likely]] {
    decode();
    return;
  }
  drop_from_below(waiting_below());
  if (!input_ended_ && exhausted_below()) on_input_ended(0);
}

void layered_stream::send() noexcept {
  if (failure_ != 0) return;
  if (encoded_ != 0) {
    if (!below_->output_.empty()) return;
    on_output_taken(std::exchange(encoded_, 0));
  }
  if (should_send()) {
    encoded_ = encode(within_budget(most_below));
  } else if (should_end_output()) {
    if (!below_->write_closed_ && encode_end()) below_->close_write();
    if (below_->output_ended_) on_output_ended();
  }
}

void layered_stream::release() noexcept {
  if (!below_->released_) {
    if (should_reset()) {
      if (!below_->aborted_) below_->abort();
    } else if (!below_->read_closed_) {
      // After a complaint the peer may still be sending, and must not lose the reason to a reset.
      if (!complaint_) below_->input_ended_ = true;
      below_->idle_timeout_ = idle_timeout_;
      below_->draining_ = draining_;
      below_->close();
    }
  } else if (!scheduled()) {
    on_released();
  }
}

/// A successor would not hear again of an end that has been decoded.
bool layered_stream::can_move() const noexcept {
  return below_->can_move() && below_->fit_to_move() && !input_ended_;
}

void layered_stream::pack(stream_contents& into) noexcept {
  on_output_taken(std::exchange(encoded_, 0));  // its translation goes along below
  below_->pack(into);
  into.layer = pack_layer();
  stream::pack(into.layer->contents);
  into.settings = into.layer->contents.settings;
}

bool layered_stream::exhausted_below() const noexcept {
  return below_->input_.empty() && below_->input_ended_;
}

std::size_t layered_stream::take_from_below(std::span<std::byte> into) noexcept {
  std::size_t taken = 0;
  below_->input_.for_each_piece([&](std::span<const std::byte> piece) {
    const std::size_t size = std::min(piece.size(), into.size() - taken);
    std::memcpy(into.data() + taken, piece.data(), size);
    return (taken += size) != into.size();
  });
  drop_from_below(taken);
  return taken;
}

void layered_stream::drop_from_below(std::size_t count) noexcept {
  below_->input_.drop(count);
  home().queue_memory().refund(count);
  below_->resume_if_half_empty();
}

void layered_stream::on_end_decoded() noexcept {
  input_ended_ = peer_ended_ = true;
  serve_reader();
  request_advance();
}

void layered_stream::on_cut_short(error why) noexcept {
  input_ended_ = true;
  follow_failure_below();
  if (failure_ == 0) {
    complaint_ = std::move(why);
    input_stop_ = static_cast<errc>(complaint_.code().value());
  }
  serve_reader();
  request_advance();
}

void layered_stream::on_broken(error why) noexcept {
  input_ended_ = true;
  // The socket's failure is the truer cause, unless the peer has said why it went.
  follow_failure_below();
  if (why == errc::bad_certificate) failure_ = 0;
  if (failure_ == 0) {
    complaint_ = std::move(why);
    fail(-complaint_.code().value());
  }
  below_->close_write();
  serve_reader();
  request_advance();
}

error layered_stream::explain(int cause, activity doing) const noexcept {
  return complaint_ && cause == -complaint_.code().value() ? complaint_
                                                           : stream::explain(cause, doing);
}

std::uint32_t layered_stream::unacknowledged() const noexcept {
  return static_cast<std::uint32_t>(below_->output_owed());
}

std::uint32_t layered_stream::undelivered() const noexcept {
  if (below_->released_) return 0;
  return below_->undelivered() + static_cast<std::uint32_t>(waiting_below());
}

int layered_stream::take_pending_error() noexcept {
  if (below_->released_) return 0;
  const int number = below_->take_pending_error();
  if (number != 0) below_->fail(number);
  return number;
}

}  // namespace pinshard::detail
