// Gives every suspension the same face: it yields a result<T>, or a T after or_fail().
#pragma once

#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/detail/continuation.hpp>

#include <concepts>
#include <coroutine>
#include <optional>
#include <type_traits>
#include <utility>

namespace pinshard::detail {

/// Where work leaves its value for whoever awaits it.
template <class T>
class value_slot {
 public:
  value_slot() = default;
  /// Only while it is empty.
  value_slot(value_slot&& /*empty*/) noexcept {}
  value_slot& operator=(value_slot&&) = delete;
  [[gnu::always_inline]] ~value_slot() = default;

  template <class From>
  void put(From&& value) {
    value_.emplace(std::forward<From>(value));
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): work that did not fail has put a value
  T take() { return std::move(*value_); }
  result<T> take_result() { return take(); }

 private:
  std::optional<T> value_;
};

template <>
class value_slot<void> {
 public:
  static void take() noexcept {}
  static result<> take_result() noexcept { return {}; }
};

/// What or_fail() returns.
template <class Awaiter>
class [[nodiscard("this does nothing until it is awaited")]] unwrapping {
 public:
  template <class Source>
  unwrapping(std::in_place_t /*tag*/, Source&& source) : inner_(std::forward<Source>(source)) {
    inner_.fail_caller_on_error();
  }
  unwrapping(unwrapping&&) = delete;
  unwrapping& operator=(unwrapping&&) = delete;
  ~unwrapping() = default;

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <std::derived_from<task_frame> Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller,
                     std::source_location place = std::source_location::current()) {
    return inner_.await_suspend(caller, place);
  }
  typename Awaiter::value_type await_resume() { return inner_.slot().take(); }

 private:
  Awaiter inner_;
};

template <class Promise>
concept promise_of_a_job = requires(Promise promise) { promise.strand(); };

/// Makes `Base`, a kind of suspension, awaitable. It may be moved until it is awaited.
template <class Derived, class T, class Base = wait>
class awaiter : public Base {
 public:
  using value_type = T;

  awaiter() = default;
  awaiter(awaiter&&) = default;
  /// Inlined even on cold paths. A call would keep in the frame the husk that or_fail() leaves.
  [[gnu::always_inline]] ~awaiter() = default;

  /// Gives the value itself, or ends the awaiting task with the error. Nothing is thrown.
  unwrapping<Derived> or_fail() && { return {std::in_place, static_cast<Derived&&>(*this)}; }

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  template <std::derived_from<task_frame> Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller,
                     std::source_location place = std::source_location::current()) {
    caller.promise().enclosing->latest_await = place;
    if constexpr (promise_of_a_job<Promise>) {
      return suspend_job(caller.promise());
    } else {
      static_assert(Derived::awaited_by != audience::jobs,
                    "a task does not await a job itself: write co_await offload(work, a, b)");
      return this->suspend(caller.promise());
    }
  }
  result<T> await_resume() {
    if (this->failure()) return std::move(this->failure());
    return slot_.take_result();
  }

  value_slot<T>& slot() noexcept { return slot_; }

 protected:
  using Base::Base;

 private:
  template <class Promise>
  bool suspend_job(Promise& job) {
    Promise::template check_awaitable<Derived>();
    this->set_caller_is_a_job();
    if constexpr (Derived::awaited_by == audience::jobs) {
      return this->suspend(job);
    } else {
      job.strand().before_wait();
      const bool pending = this->suspend(job);
      return job.strand().after_wait_started(*this, pending);
    }
  }

  [[no_unique_address]] value_slot<T> slot_;
};

/// A suspension whose outcome is known before it is awaited.
class known_outcome : public suspension {
 public:
  static constexpr audience awaited_by = audience::tasks_and_jobs;

 protected:
  bool suspend(task_frame& caller) noexcept {
    set_caller(caller);
    return suspend_if_needed();
  }
};

template <class T>
class result_awaiter final : public awaiter<result_awaiter<T>, T, known_outcome> {
 public:
  explicit result_awaiter(result<T>&& outcome) {
    if (!outcome) {
      this->set_failure(std::move(outcome).error());
    } else if constexpr (!std::is_void_v<T>) {
      this->slot().put(*std::move(outcome));
    }
  }
};

template <class T>
unwrapping<result_awaiter<T>> operator co_await(unwrap_request<T>&& request) {
  return {std::in_place, std::move(request.outcome)};
}

}  // namespace pinshard::detail
