// The queue and the waiting lines of a channel, for one shard or for all.
#pragma once

#include <pinshard/sched/detail/awaiter.hpp>
#include <pinshard/sched/detail/ring_buffer.hpp>

#include <cerrno>
#include <cstddef>
#include <utility>
#include <vector>

namespace pinshard::detail {

/// `Access` says how the state is guarded. Its enter() gives something to hold while using the
/// state, its `waiter` is the kind of wait that suits, and its enlist() prepares one for a line.
/// Its await_exit() returns when nobody holds what enter() gave.
template <class T, class Access>
class basic_channel {
  static_assert(!error_like<T>,
                "a bare error that is received would look like a failure to receive: send a "
                "result<>");

  using waiter = typename Access::waiter;

 public:
  class [[nodiscard("nothing is sent until this is awaited")]] sender final
      : public awaiter<sender, void, waiter> {
    using progress = typename sender::progress;
    friend basic_channel;

   public:
    sender(basic_channel& target, T&& value) : target_(&target), value_(std::move(value)) {}

   private:
    progress start() override {
      [[maybe_unused]] const auto entered = target_->access_.enter();
      if (target_->offer(value_)) return progress::done;
      if (target_->closed_) {
        this->set_failure(closed_to_senders());
        return progress::done;
      }
      target_->access_.enlist(*this);
      target_->senders_.push_back(*this);
      return progress::pending;
    }
    [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a receiver"}; }

    basic_channel* target_;
    T value_;
  };

  class [[nodiscard("nothing is received until this is awaited")]] receiver final
      : public awaiter<receiver, T, waiter> {
    using progress = typename receiver::progress;

   public:
    explicit receiver(basic_channel& source) noexcept : source_(&source) {}

   private:
    progress start() override {
      [[maybe_unused]] const auto entered = source_->access_.enter();
      if (source_->has_value()) {
        this->slot().put(source_->take());
        return progress::done;
      }
      if (source_->closed_) {
        this->set_failure(closed_to_receivers());
        return progress::done;
      }
      source_->access_.enlist(*this);
      source_->receivers_.push_back(*this);
      return progress::pending;
    }
    [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a message"}; }

    basic_channel* source_;
  };

  explicit basic_channel(std::size_t capacity) noexcept : capacity_(capacity) {}
  basic_channel(basic_channel&&) = delete;
  basic_channel& operator=(basic_channel&&) = delete;
  ~basic_channel() {
    // A waiter may destroy the channel while the thread that woke it is still inside.
    access_.await_exit();
    require(senders_.empty() && receivers_.empty(),
            "a channel was destroyed while a task was waiting for it");
  }

  /// Moves from `value` only if it succeeds.
  result<> try_send(T& value) {
    [[maybe_unused]] const auto entered = access_.enter();
    if (offer(value)) return {};
    if (closed_) return closed_to_senders();
    return error_while(errc::would_block, "sending to a full channel");
  }

  /// Sends from `next` on until one does not fit, and gives the index of that one.
  std::size_t try_send_many(std::vector<T>& values, std::size_t next) {
    [[maybe_unused]] const auto entered = access_.enter();
    for (; next != values.size(); ++next) {
      T&& value = std::move(values[next]);  // a temporary, for a vector<bool>
      if (!offer(value)) break;
    }
    return next;
  }

  result<T> try_receive() {
    [[maybe_unused]] const auto entered = access_.enter();
    if (has_value()) return take();
    if (closed_) return closed_to_receivers();
    return error_while(errc::would_block, "receiving from an empty channel");
  }

  /// Appends what is there, until `into` holds `most`.
  void try_receive_many(std::vector<T>& into, std::size_t most) {
    [[maybe_unused]] const auto entered = access_.enter();
    while (into.size() < most && has_value()) into.push_back(take());
  }

  void close() noexcept {
    [[maybe_unused]] const auto entered = access_.enter();
    closed_ = true;
    while (!senders_.empty()) senders_.front().complete(closed_to_senders());
    while (!receivers_.empty()) receivers_.front().complete(closed_to_receivers());
  }

  [[nodiscard]] std::size_t size() const noexcept {
    [[maybe_unused]] const auto entered = access_.enter();
    return queued_.size();
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  static error closed_to_senders() noexcept {
    return error_while(errc::closed, "sending to a channel");
  }
  static error closed_to_receivers() noexcept {
    return error_while(errc::closed, "receiving from a channel");
  }

  /// Moves from `value` only if it returns true.
  bool offer(T& value) {
    if (!receivers_.empty()) {
      receivers_.front().slot().put(std::move(value));
      receivers_.front().complete();
      return true;
    }
    if (closed_ || queued_.size() == capacity_) return false;
    queued_.push_back(std::move(value));
    return true;
  }

  [[nodiscard]] bool has_value() const noexcept { return !queued_.empty() || !senders_.empty(); }

  T take() noexcept {
    if (queued_.empty()) return take_from_sender();
    T value = queued_.pop_front();
    // At once, so that no later sender can have the place.
    if (!senders_.empty()) queued_.push_back(take_from_sender());
    return value;
  }

  T take_from_sender() noexcept {
    T value = std::move(senders_.front().value_);
    senders_.front().complete();
    return value;
  }

  mutable Access access_;
  bool closed_ = false;
  std::size_t capacity_;
  ring_buffer<T> queued_;
  intrusive_list<sender, continuation> senders_;      // only while full and open
  intrusive_list<receiver, continuation> receivers_;  // only while empty and open
};

}  // namespace pinshard::detail
