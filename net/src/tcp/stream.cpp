// A stream's queues, its waiting tasks and its closing.
#include "stream.hpp"

#include "balancer.hpp"
#include "layered_stream.hpp"
#include "shedder.hpp"

#include <pinshard/reactor/detail/loan.hpp>

namespace pinshard::detail {
namespace {

std::uint32_t queue_limit(std::optional<std::size_t> bytes) noexcept {
  return static_cast<std::uint32_t>(bytes.value_or(tcp::options::default_queue_limit));
}

}  // namespace

stream::stream(shard& home, const tcp::options& settings) noexcept
    : home_(&home),
      last_progress_(home.turn_time()),
      idle_timeout_(settings.idle_timeout.value_or(forever)),
      input_limit_(queue_limit(settings.input_limit)),
      output_limit_(queue_limit(settings.output_limit)),
      last_read_came_(stamp_of(last_progress_)) {
  arm_timer();
  request_advance();
}

stream::~stream() {
  continuation::unlink();
  list_node<stream>::unlink();
}

void stream::require_home() const noexcept {
  home_->require_current("a connection was used or destroyed off the shard that it belongs to");
}

bool stream::owned() const noexcept {
  return covered_ ? cover_->owned() : owned_;
}

void stream::tell_cover() noexcept {
  if (covered_) cover_->request_advance();
}

void stream::run() noexcept {
  if (!writers_.empty()) serve_writers();
  if (deaf()) [[unlikely]] {
    arm_timer();
  }
  if (!released_) advance();
}

// The waits are here so that the compiler can see through them.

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

// Reading.

bool stream::begin(input_wait& reader) noexcept {
  require_home();
  require(reader_ == nullptr, "two tasks are reading from one connection at once");
  if (!can_answer_read()) {
    reader_ = &reader;
    return false;
  }
  answer(reader);
  return true;
}

void stream::withdraw(input_wait& reader) noexcept {
  reader_ = nullptr;
  reader.complete(errc::cancelled);
}

bool stream::can_answer_read() const noexcept {
  return !input_.empty() || read_closed_ || input_ended_ || input_stop_ != errc{};
}

void stream::answer(input_wait& reader) noexcept {
  if (!input_.empty()) {
    const std::size_t size = input_.front().size();
    home_->queue_memory().refund(size);
    last_progress_ = home_->turn_time();
    last_read_came_ = queued_input_came_;
    // A guess at when the rest came. A queue that is never empty must not seem ever older.
    const std::uint64_t ticks = stamp_of(last_progress_) - queued_input_came_;
    queued_input_came_ += static_cast<stamp>(ticks * size / input_.size());
    reader.slot().put(input_.pop());
    resume_if_half_empty();
  } else if (read_closed_) {
    reader.set_failure(error_while(errc::closed, "reading"));
  } else if (peer_ended_) {
    reader.slot().put(buffer());
  } else if (input_stop_ != errc{}) {
    reader.set_failure(explain(cause_of(input_stop_), "reading"));
  } else {
    reader.set_failure(explain(failure_, "reading"));
  }
}

void stream::serve_reader() noexcept {
  if (reader_ == nullptr || !can_answer_read()) return;
  answer(*reader_);
  std::exchange(reader_, nullptr)->complete();
}

void stream::on_input(buffer data) noexcept {
  if (read_closed_) return;
  last_progress_ = home_->turn_time();
  stamp came = stamp_of(last_progress_);
  if (!had_input_) [[unlikely]] {
    had_input_ = true;
    came -= queued_input_came_;
  }
  if (reader_ != nullptr) [[likely]] {
    last_read_came_ = came;
    reader_->slot().put(std::move(data));
    home_->schedule(std::exchange(reader_, nullptr)->conclude());
  } else {
    queue_input(std::move(data), came);
  }
}

void stream::queue_input(buffer data, stamp came) noexcept {
  if (input_.empty()) queued_input_came_ = came;
  home_->queue_memory().charge(data.size());
  input_.push(std::move(data));
  if (covered_) cover_->on_input_below();
  pause_if_full();
}

void stream::resume_if_half_empty() noexcept {
  if (!input_paused_ || input_.size() > within_budget(input_limit_) / 2) return;
  input_paused_ = false;
  request_advance();
}

void stream::pause_if_full() noexcept {
  if (input_paused_ || input_.size() < within_budget(input_limit_)) return;
  input_paused_ = true;
  home_->tally().add(shard_counter::read_pauses);
  request_advance();
}

void stream::squeeze() noexcept {
  if (released_) return;
  pause_if_full();
  on_room_shrunk();
}

time_point stream::last_read_came() const noexcept {
  const time_point now = home_->recent_time();
  return now - age_of(last_read_came_, now);
}

bool stream::should_shed(time_point recent) const noexcept {
  return should_shed_on(*home_, recent, age_of(last_read_came_, recent));
}

void stream::on_input_ended(int number) noexcept {
  input_ended_ = true;
  if (number != 0) fail(number);
  // If a send took the socket's error, the receive sees what looks like a clean end.
  peer_ended_ = failure_ == 0;
  serve_reader();
  tell_cover();
  request_advance();
}

void stream::stop_input(errc reason) noexcept {
  if (input_stop_ == errc{}) input_stop_ = reason;
  serve_reader();
  request_advance();
}

// Writing.

bool stream::begin(output_wait& writer) {
  require_home();
  const bool plain_write = writer.goal() == output_goal::write && output_at_rest();
  if (!plain_write || !writers_.empty()) return begin_in_general(writer);
  queue_output(writer.take_data());
  return true;
}

bool stream::begin_in_general(output_wait& writer) {
  if (writer.goal() >= output_goal::close) {
    close();
  } else if (writer.goal() == output_goal::close_write) {
    close_write();
  }
  const bool may_go_first = writers_.empty() || write_closed_;
  if (may_go_first && try_finish(writer)) return true;
  if (writer.goal() == output_goal::write) home_->tally().add(shard_counter::write_waits);
  writers_.push_back(writer);
  return false;
}

void stream::withdraw(output_wait& writer) noexcept {
  writer.complete(errc::cancelled);
  // Not at once: those behind it may be about to be cancelled too, and then must queue nothing.
  request_advance();
}

bool stream::try_finish(output_wait& writer) {
  const output_goal goal = writer.goal();
  if (goal == output_goal::release) return released_;
  if (failure_ != 0) [[unlikely]] {
    writer.set_failure(explain(failure_, "writing"));
    return true;
  }
  if (goal == output_goal::flush) return output_.empty();
  if (goal != output_goal::write) return output_ended_;
  if (write_closed_) {
    writer.set_failure(error_while(errc::closed, "writing"));
    return true;
  }
  if (output_full()) return false;
  queue_output(writer.take_data());
  return true;
}

void stream::serve_writers() noexcept {
  while (!writers_.empty() && try_finish(writers_.front())) writers_.front().complete();
}

void stream::write_at_once(buffer data) {
  if (failure_ == 0 && !write_closed_) queue_output(std::move(data));
}

void stream::queue_output(buffer data) {
  home_->queue_memory().charge(data.size());
  output_.push(std::move(data));
  request_advance();
}

void stream::on_output_taken(std::size_t count) noexcept {
  output_.drop(count);
  home_->queue_memory().refund(count);
  last_progress_ = home_->turn_time();
  if (!writers_.empty()) serve_writers();
  tell_cover();
}

buffer stream::take_output(std::size_t most) {
  buffer taken = output_.pop(most);
  home_->queue_memory().refund(taken.size());
  on_output_taken(0);
  return taken;
}

void stream::repay_loans() {
  detail::repay_loans(input_);
  detail::repay_loans(output_);
}

void stream::on_output_failed(int number) noexcept {
  fail(number);
}

void stream::on_output_ended() noexcept {
  output_ended_ = true;
  serve_writers();
  tell_cover();
  if (lingering()) arm_timer();
}

bool stream::should_end_output() const noexcept {
  return write_closed_ && !output_ended_ && output_.empty() && failure_ == 0;
}

// Closing.

void stream::close_write() noexcept {
  if (write_closed_) return;
  // Writes that wait for room came first, and their data is in memory already.
  writers_.for_each([this](output_wait& writer) {
    if (writer.goal() != output_goal::write) return;
    queue_output(writer.take_data());
    writer.complete();
  });
  write_closed_ = true;
  request_advance();
}

void stream::close() noexcept {
  if (read_closed_) return;
  close_write();
  read_closed_ = true;
  home_->queue_memory().refund(input_.size());
  input_.clear();
  serve_reader();
  arm_timer();
  request_advance();
}

void stream::fail(int cause) noexcept {
  if (failure_ == 0) failure_ = static_cast<std::int16_t>(cause);
  serve_writers();
  if (dependent() != nullptr) dependent_->cancel();
  tell_cover();
  request_advance();
}

void stream::cancel_on_failure(scope* dependent) noexcept {
  dependent_ = dependent;
  if (failure_ != 0 && dependent != nullptr) dependent->cancel();
  if (deaf()) arm_timer();
}

error stream::explain(int cause, activity doing) const noexcept {
  return cause < 0 ? error_while(static_cast<errc>(-cause), doing)
                   : error::from_errno(cause, doing);
}

error stream::failure() const noexcept {
  return failure_ != 0 ? explain(failure_, {}) : error();
}

void stream::break_off(int cause) noexcept {
  aborted_ = true;
  input_ended_ = true;
  fail(cause);
  serve_reader();
}

void stream::abort() noexcept {
  require_home();
  break_off(cause_of(errc::closed));
  close();
}

void stream::drain() noexcept {
  if (covered_) return cover_->drain();
  draining_ = true;
  // In one piece, so that a protocol can tell all that has come by now from what comes later.
  if (!input_.empty() && input_.front().size() != input_.size()) {
    buffer whole;
    while (!input_.empty()) whole.append(input_.pop().bytes());
    input_.push(std::move(whole));
  }
  last_progress_ = home_->turn_time();
  arm_timer();
  request_advance();
}

bool stream::idle_since(time_point time) const noexcept {
  if (lingering()) return released_ || unacknowledged() == 0;
  return last_progress_ <= time && reader_ != nullptr && dependent() == nullptr &&
         output_.empty() && undelivered() == 0 && unacknowledged() == 0;
}

void stream::disown() noexcept {
  require_home();
  close();
  if (movable_) home_->service<balancer>().forget(*this);
  owned_ = false;
  if (released_) delete this;
}

bool stream::should_release() const noexcept {
  return aborted_ || (read_closed_ && (failure_ != 0 || (input_ended_ && output_.empty())));
}

void stream::on_released() noexcept {
  released_ = true;
  output_ended_ = true;
  home_->queue_memory().refund(output_.size());
  output_.clear();
  disarm();
  if (!covered_) home_->tally().add(shard_counter::connections_closed);
  serve_writers();
  tell_cover();
  if (!owned_) delete this;
}

bool stream::caused(const error& failure) const noexcept {
  return (failure_ != 0 && failure.code() == explain(failure_, {}).code()) ||
         (input_stop_ != errc{} && failure == input_stop_) ||
         (peer_ended_ && failure == errc::unexpected_end);
}

}  // namespace pinshard::detail
