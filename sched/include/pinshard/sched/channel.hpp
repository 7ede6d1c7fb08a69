// A bounded queue of values between the tasks of one shard.
#pragma once

#include <pinshard/sched/detail/awaiter.hpp>
#include <pinshard/sched/detail/home_shard.hpp>
#include <pinshard/sched/detail/ring_buffer.hpp>

#include <cerrno>
#include <cstddef>
#include <utility>

namespace pinshard {

/// Any number of tasks may send and receive. Values, waiting senders and waiting receivers each
/// keep their order. It is only for the first shard that uses it, and must outlive its waiters.
/// Moving a T must not throw.
template <class T>
class channel {
  class [[nodiscard("nothing is sent until this is awaited")]] sender final
      : public detail::awaiter<sender, void> {
    using progress = typename sender::progress;

   public:
    sender(channel& target, T&& value) : target_(&target), value_(std::move(value)) {}

    /// Ends the wait, as a success.
    T&& give_up_value() noexcept {
      this->complete();
      return std::move(value_);
    }

   private:
    progress start() override {
      if (target_->offer(std::move(value_))) return progress::done;
      if (target_->closed_) {
        this->set_failure(closed_to_senders());
        return progress::done;
      }
      target_->senders_.push_back(*this);
      return progress::pending;
    }

    channel* target_;
    T value_;
  };

  class [[nodiscard("nothing is received until this is awaited")]] receiver final
      : public detail::awaiter<receiver, T> {
    using progress = typename receiver::progress;

   public:
    explicit receiver(channel& source) noexcept : source_(&source) {}

   private:
    progress start() override {
      if (source_->take(this->slot())) return progress::done;
      if (source_->closed_) {
        this->set_failure(closed_to_receivers());
        return progress::done;
      }
      source_->receivers_.push_back(*this);
      return progress::pending;
    }

    channel* source_;
  };

 public:
  /// With a capacity of 0, each send waits for its receiver. Memory is taken only as values queue.
  explicit channel(std::size_t capacity) noexcept : capacity_(capacity) {}
  channel(channel&&) = delete;
  channel& operator=(channel&&) = delete;
  ~channel() {
    detail::require(senders_.empty() && receivers_.empty(),
                    "a channel was destroyed while a task was waiting for it");
  }

  /// Waits while the channel is full. A send that fails, with errc::closed or by cancellation, has
  /// sent nothing and destroys the value. One whose value was already taken succeeds.
  sender send(T value) { return {*this, std::move(value)}; }

  /// Waits while the channel is empty. Once it is also closed, this is errc::closed. Cancellation
  /// ends the wait and takes nothing, but a value that was already handed over wins.
  receiver receive() noexcept { return receiver(*this); }

  /// Fails with errc::limit_exceeded where send() would wait. A failure leaves `value` as it is.
  result<> try_send(T&& value) {
    if (offer(std::move(value))) return {};
    if (closed_) return closed_to_senders();
    return error::from_code(errc::limit_exceeded, "sending to a full channel");
  }
  result<> try_send(const T& value) { return try_send(T(value)); }

  /// Fails with std::errc::operation_would_block where receive() would wait.
  result<T> try_receive() {
    if (detail::value_slot<T> slot; take(slot)) return slot.take_result();
    if (closed_) return closed_to_receivers();
    return error::from_errno(EWOULDBLOCK, "receiving from an empty channel");
  }

  /// Fails every send that waits or comes later. What is queued can still be received.
  void close() noexcept {
    home_.claim(off_shard);
    closed_ = true;
    while (!senders_.empty()) senders_.front().complete(closed_to_senders());
    while (!receivers_.empty()) receivers_.front().complete(closed_to_receivers());
  }

  /// How many values are queued, without those of waiting senders.
  [[nodiscard]] std::size_t size() const noexcept {
    home_.check(off_shard);
    return queued_.size();
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  static constexpr const char* off_shard =
      "a channel was used off its shard: reach it with call_on()";

  static error closed_to_senders() noexcept {
    return error::from_code(errc::closed, "sending to a channel");
  }
  static error closed_to_receivers() noexcept {
    return error::from_code(errc::closed, "receiving from a channel");
  }

  /// Moves from `value` only if it returns true.
  bool offer(T&& value) {
    home_.claim(off_shard);
    if (!receivers_.empty()) {
      receiver& first = receivers_.front();
      first.slot().put(std::move(value));
      first.complete();
      return true;
    }
    if (closed_ || queued_.size() == capacity_) return false;
    queued_.push_back(std::move(value));
    return true;
  }

  bool take(detail::value_slot<T>& slot) noexcept {
    home_.claim(off_shard);
    if (!queued_.empty()) {
      slot.put(queued_.pop_front());
      // At once, so that no later sender can have the place.
      if (!senders_.empty()) queued_.push_back(senders_.front().give_up_value());
      return true;
    }
    if (senders_.empty()) return false;
    slot.put(senders_.front().give_up_value());
    return true;
  }

  detail::ring_buffer<T> queued_;
  std::size_t capacity_;
  detail::intrusive_list<sender, detail::continuation> senders_;      // only while full and open
  detail::intrusive_list<receiver, detail::continuation> receivers_;  // only while empty and open
  detail::home_shard home_;
  bool closed_ = false;
};

}  // namespace pinshard
