// Carries a connection's bytes, its end and its resets.
#include "tcp_end.hpp"

#include <poll.h>

#include <array>
#include <cerrno>

namespace pinshard::detail::simulation {
namespace {

// Linux's, with the default of tcp_retries2.
constexpr duration first_retry = 200ms;
constexpr duration longest_retry = 120s;
constexpr duration patience_for_data = 925s;

}  // namespace

std::shared_ptr<tcp_end> tcp_end::make_pair(world& around, const place& one, const place& other) {
  const auto both = std::make_shared<std::array<tcp_end, 2>>();
  for (std::size_t side = 0; side != 2; ++side) {
    tcp_end& end = (*both)[side];
    end.world_ = &around;
    end.self_ = std::shared_ptr<tcp_end>(both, &end);
    end.peer_ = &(*both)[1 - side];
    end.place_ = side == 0 ? one : other;
  }
  return both->front().self_.lock();
}

void tcp_end::send_packet(duration patience, timeline::action arrival) {
  try_packet(patience, 0ns, std::move(arrival));
}

void tcp_end::try_packet(duration patience, duration pause, timeline::action arrival) {
  auto attempt = [this, alive = self_.lock(), patience, pause,
                  arrival = std::move(arrival)]() mutable {
    if (dead_) return;
    if (pause > patience) {
      break_down(ETIMEDOUT);
    } else if (world_->lets_pass(place_.host, peer_->place_.host)) {
      arrival();
    } else {
      try_packet(patience - pause, std::clamp(2 * pause, first_retry, longest_retry),
                 std::move(arrival));
    }
  };
  world_->time.after(std::min(pause, patience) + world_->latency(), std::move(attempt));
}

void tcp_end::establish() noexcept {
  established_ = true;
  changed();
}

void tcp_end::break_down(int cause) noexcept {
  if (std::exchange(dead_, true)) return;
  world_->time.record("a connection breaks down, with errno", cause);
  error_ = cause;
  outgoing_ = {};
  changed();
}

void tcp_end::changed() noexcept {
  if (watchers_ != nullptr) watchers_->tell();
}

/// What came before a reset is read first, and a reset after the end of the stream is not seen.
int tcp_end::read(std::string& into, std::size_t most) {
  if (incoming_.empty()) {
    if (input_ended_) return 0;
    return dead_ ? -take_error() : -EAGAIN;
  }
  into.assign(incoming_, 0, world_->part_of(std::min(most, incoming_.size())));
  incoming_.erase(0, into.size());
  peer_->transmit();
  return static_cast<int>(into.size());
}

int tcp_end::room_to_write() noexcept {
  if (error_ != 0) return -take_error();
  if (dead_ || output_ended_) return -EPIPE;
  if (unacknowledged_ >= buffers_.send) return -EAGAIN;
  return static_cast<int>(buffers_.send - unacknowledged_);
}

void tcp_end::write(std::string_view bytes) {
  outgoing_ += bytes;
  unacknowledged_ += bytes.size();
  transmit();
}

int tcp_end::end_output() {
  if (dead_ || ended_both_ways()) return -ENOTCONN;
  if (!std::exchange(output_ended_, true)) ++unacknowledged_;
  transmit();
  return 0;
}

void tcp_end::close(bool resets) {
  watchers_ = nullptr;
  closed_ = true;
  if (dead_ || ended_both_ways()) return;
  if (!established_) {
    dead_ = true;
  } else if (resets || !incoming_.empty()) {
    send_reset();
  } else {
    (void)end_output();
  }
}

int tcp_end::events() const noexcept {
  const bool has_room = established_ && unacknowledged_ <= buffers_.send / 3 * 2;
  const bool hung_up = dead_ || (input_ended_ && output_ended_);
  return (!incoming_.empty() || input_ended_ || dead_ ? POLLIN : 0) |
         (has_room || dead_ ? POLLOUT : 0) | (input_ended_ || dead_ ? POLLRDHUP : 0) |
         (hung_up ? POLLHUP : 0) | (error_ != 0 ? POLLERR : 0);
}

std::size_t tcp_end::room_to_receive() const noexcept {
  return buffers_.receive - std::min(incoming_.size(), buffers_.receive);
}

bool tcp_end::ended_both_ways() const noexcept {
  return input_ended_ && output_ended_ && unacknowledged_ == 0;
}

void tcp_end::transmit() {
  const bool owes_the_end = output_ended_ && !peer_->input_ended_;
  const bool can_cross = peer_->dead_ || peer_->room_to_receive() != 0;
  const bool due = outgoing_.empty() ? owes_the_end : can_cross;
  if (!due || dead_ || std::exchange(transmitting_, true)) return;
  send_packet(patience_for_data, [this] { arrive(); });
}

void tcp_end::arrive() {
  transmitting_ = false;
  if (!outgoing_.empty() && peer_->closed_) {
    peer_->break_down(ECONNRESET);
  } else if (!outgoing_.empty() && world_->lots.chance(world_->faults.resets)) {
    peer_->take_reset();
  }
  if (peer_->dead_) {
    send_packet(patience_for_data, [this] { take_reset(); });
    return;
  }
  const std::size_t taken = hand_over(world_->part_of(outgoing_.size()));
  if (taken != 0) {
    send_packet(patience_for_data, [this, taken] {
      unacknowledged_ -= taken;
      changed();
    });
  }
  transmit();
}

/// Gives what the peer will acknowledge.
std::size_t tcp_end::hand_over(std::size_t most) {
  const std::size_t size = std::min(most, peer_->room_to_receive());
  peer_->incoming_.append(outgoing_, 0, size);
  outgoing_.erase(0, size);
  const bool ends = outgoing_.empty() && output_ended_ && !std::exchange(peer_->input_ended_, true);
  world_->time.record(ends ? "bytes and the end cross" : "bytes cross",
                      static_cast<std::int64_t>(size));
  peer_->changed();
  return size + (ends ? 1 : 0);
}

/// It is sent once, and what was written before may or may not have left.
void tcp_end::send_reset() {
  dead_ = true;
  world_->time.after(world_->latency(), [this, alive = self_.lock()] {
    if (world_->lets_pass(place_.host, peer_->place_.host) && !peer_->dead_) {
      if (world_->lots.chance(0.5)) (void)hand_over(outgoing_.size());
      peer_->take_reset();
    }
    // A peer that waits for room would probe, and so learn of it.
    peer_->transmit();
  });
}

void tcp_end::take_reset() noexcept {
  if (!ended_both_ways()) break_down(input_ended_ && !output_ended_ ? EPIPE : ECONNRESET);
}

}  // namespace pinshard::detail::simulation
