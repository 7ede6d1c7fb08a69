// The coroutine that stays on its shard.
#pragma once

#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/detail/awaiter.hpp>
#include <pinshard/sched/detail/shard_local.hpp>

#include <coroutine>
#include <exception>
#include <utility>

namespace pinshard {

template <class T = void>
class task;

namespace detail {

class promise_base : public task_frame {
  struct final_awaiter : std::suspend_always {
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> self) const noexcept {
      self.promise().finish();
    }
  };

 public:
  [[nodiscard]] std::suspend_always initial_suspend() const noexcept { return {}; }
  [[nodiscard]] final_awaiter final_suspend() const noexcept { return {}; }
  void unhandled_exception() const noexcept;
};

template <class T>
class returning : public promise_base {
 public:
  /// Takes a value, an error or a result. Braces make a T.
  template <class From = T>
    requires std::convertible_to<From, result<T>>
  void return_value(From&& value) {
    if constexpr (std::same_as<std::remove_cvref_t<From>, T>) {
      slot_->put(std::forward<From>(value));
    } else if (result<T> outcome(std::forward<From>(value)); outcome) {
      slot_->put(*std::move(outcome));
    } else {
      owner->set_failure(std::move(outcome).error());
    }
  }

  void deliver_to(value_slot<T>& slot) noexcept { slot_ = &slot; }

 private:
  value_slot<T>* slot_ = nullptr;
};

template <>
class returning<void> : public promise_base {
 public:
  void return_void() const noexcept {}
  void deliver_to(value_slot<void>& /*nothing*/) const noexcept {}
};

template <class T>
class task_promise : public returning<T>, public pooled {
 public:
  task<T> get_return_object() noexcept {
    static_assert(alignof(task_promise) == alignof(task_frame));
    return task<T>(*this);
  }
};

/// Owns a task's frame until the task is started. From then on the frame destroys itself.
class unstarted_task {
 public:
  unstarted_task() = default;
  explicit unstarted_task(task_frame& frame) noexcept : frame_(&frame) {}
  unstarted_task(unstarted_task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  unstarted_task& operator=(unstarted_task&& other) noexcept {
    unstarted_task taken(std::move(other));
    std::swap(frame_, taken.frame_);
    return *this;
  }
  ~unstarted_task() {
    if (frame_ != nullptr) frame_->coroutine().destroy();
  }

  explicit operator bool() const noexcept { return frame_ != nullptr; }

  template <class T>
  void deliver_to(value_slot<T>& slot) noexcept {
    static_cast<returning<T>&>(frame()).deliver_to(slot);
  }

  /// Runs the task up to its first suspension. When it has ended, `owner` runs.
  void start(scope& enclosing, sequel& owner) noexcept {
    task_frame& started = frame();
    frame_ = nullptr;
    started.enclosing = &enclosing;
    started.owner = &owner;
    started.coroutine().resume();
  }

  [[nodiscard]] task_frame& frame() const noexcept {
    require(frame_ != nullptr, "a task was awaited twice, or after it was moved from");
    return *frame_;
  }

 private:
  task_frame* frame_ = nullptr;
};

/// Awaits a task in the caller's own scope. It runs twice: to start the task, and after it.
class subtask : public suspension {
 public:
  static constexpr audience awaited_by = audience::tasks_and_jobs;

  explicit subtask(unstarted_task child) noexcept : child_(std::move(child)) {}
  void run() noexcept final;
  [[nodiscard]] std::source_location place() const noexcept final { return place_; }

 protected:
  [[gnu::noinline]] bool suspend(task_frame& caller) noexcept;
  unstarted_task& child() noexcept { return child_; }

 private:
  unstarted_task child_;
  std::source_location place_;  // the child's own awaits replace the scope's
};

/// An awaiter whose value comes from the task that `Base` holds.
template <class T, class Base>
class [[nodiscard("this does nothing until it is awaited")]] task_awaiter final
    : public awaiter<task_awaiter<T, Base>, T, Base> {
  using parent = awaiter<task_awaiter, T, Base>;

 public:
  template <class Coroutine, class... Extra>
    requires requires(Coroutine work) { frame_of(std::move(work)); }
  explicit task_awaiter(Coroutine work, Extra... extra)
      : parent(frame_of(std::move(work)), extra...) {}
  task_awaiter(task_awaiter&&) noexcept = default;
  [[gnu::always_inline]] ~task_awaiter() = default;  // as awaiter's

  template <std::derived_from<task_frame> Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller,
                     std::source_location place = std::source_location::current()) {
    this->child().deliver_to(this->slot());
    return parent::await_suspend(caller, place);
  }
};

}  // namespace detail

/// A coroutine that never leaves its shard, so the state it touches needs no lock. It starts when
/// it is awaited, which gives a result<T>. Other tasks of the shard may run at any co_await.
///
/// A task<T> ends with `co_return value` or `co_return error`, and any task with `co_await
/// fail(error)` or an or_fail() that fails. An exception that escapes becomes errc::exception. It
/// shares its caller's scope, so cancellation and deadlines reach its waits.
template <class T>
class [[nodiscard("a task does nothing until it is awaited")]] task : detail::shard_local {
  using awaiter = detail::task_awaiter<T, detail::subtask>;

 public:
  using value_type = T;
  using promise_type = detail::task_promise<T>;

  awaiter operator co_await() && { return awaiter(std::move(*this)); }
  /// Awaiting uses a task up: write `co_await std::move(work)`.
  void operator co_await() & = delete;

  /// Gives the value itself, or ends the awaiting task with the error. Nothing is thrown.
  detail::unwrapping<awaiter> or_fail() && { return {std::in_place, std::move(*this)}; }

 private:
  friend detail::unstarted_task frame_of(task&& work) noexcept { return std::move(work.frame_); }
  friend promise_type;
  explicit task(detail::task_frame& frame) noexcept : frame_(frame) {}

  detail::unstarted_task frame_;
};

/// `co_await fail(error)` ends the task with that error, destroying its locals as a return would.
inline detail::unwrapping<detail::result_awaiter<void>> fail(error failure) {
  detail::require(static_cast<bool>(failure), "fail() needs an error that is set");
  return {std::in_place, std::move(failure)};
}

}  // namespace pinshard
