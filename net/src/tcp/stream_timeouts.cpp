// A stream's one timer, for the idle timeout, lingering and draining.
//
// Traffic only notes the time, and the timer catches up when it fires.
#include "stream.hpp"

#include <algorithm>

namespace pinshard::detail {
namespace {

// A lingering stream asks this often whether the peer has everything.
constexpr duration linger_interval = 2s;
constexpr duration linger_interval_when_draining = 5ms;
// A deaf one asks this often for a reset. It cannot poll, since the peer's FIN ends every poll.
constexpr duration probe_interval = 100ms;
// While a server drains, a request may be on its way to a connection that has been silent for less.
constexpr duration silence_when_draining = 1s;
// Nobody can abort a stream that they have closed, so even one without a timeout must give up.
constexpr duration patience_when_closed = 5min;

}  // namespace

void stream::set_idle_timeout(duration timeout) noexcept {
  require_home();
  require(timeout > 0ns, "an idle timeout must be positive: for none, use pinshard::forever");
  idle_timeout_ = timeout;
  last_progress_ = home_->turn_time();
  arm_timer();
}

time_point stream::idle_deadline() const noexcept {
  const bool unbounded = read_closed_ && idle_timeout_ == forever;
  return later_by(last_progress_, unbounded ? patience_when_closed : idle_timeout_);
}

void stream::arm_timer() noexcept {
  if (released_) return;
  time_point deadline = idle_deadline();
  if (lingering()) {
    const bool hurried = draining_ && !expects_late_input_;
    const duration interval = hurried ? linger_interval_when_draining : linger_interval;
    deadline = std::min(deadline, home_->turn_time() + interval);
  }
  if (deaf()) deadline = std::min(deadline, home_->turn_time() + probe_interval);
  if (awaits_silence()) {
    const time_point next_look = home_->turn_time() + probe_interval;
    deadline = std::min(deadline, std::max(last_progress_ + silence_when_draining, next_look));
  }
  home_->timers().arm(*this, deadline);
}

void stream::on_deadline() noexcept {
  const time_point now = home_->turn_time();
  if (const int number = deaf() ? take_pending_error() : 0; number != 0) fail(number);
  if (failure_ != 0 && input_ended_) return;
  if (awaits_silence() && idle_since(now - silence_when_draining)) stop_input(errc::shutting_down);
  if (!lingering() && now < idle_deadline()) {
    arm_timer();
    return;
  }

  const std::uint32_t in_flight = unacknowledged();
  if (lingering() && in_flight == 0) {
    input_ended_ = true;
    request_advance();
    return;
  }
  // A slow reader can take minutes to make room for another send, but it does move this number.
  const bool moving = std::exchange(last_unacknowledged_, in_flight) != in_flight && in_flight != 0;
  const bool owes = in_flight != 0 || !output_.empty();
  const bool awaits_input = reader_ != nullptr && undelivered() == 0;
  if (moving || (!owes && !awaits_input)) last_progress_ = now;

  if (now >= idle_deadline()) {
    home_->tally().add(shard_counter::idle_timeouts);
    last_progress_ = now;
    if (owes) {
      break_off(cause_of(errc::timed_out));
    } else {
      stop_input(errc::timed_out);  // the handler can still say goodbye
    }
  }
  arm_timer();
}

}  // namespace pinshard::detail
