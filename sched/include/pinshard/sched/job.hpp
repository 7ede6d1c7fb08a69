// The coroutine that any idle shard may take over.
#pragma once

#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/detail/job_strand.hpp>
#include <pinshard/sched/detail/remote_work.hpp>
#include <pinshard/sched/sendable.hpp>
#include <pinshard/sched/task.hpp>

#include <coroutine>
#include <type_traits>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {
namespace detail {

/// A lambda or a member function gets its object as a first parameter, by reference.
template <class First = void, class... Rest>
consteval void check_job_parameters() {
  if constexpr (std::is_reference_v<First> && std::is_class_v<std::remove_cvref_t<First>>) {
    static_assert(std::is_empty_v<std::remove_cvref_t<First>>,
                  "a reference is not sendable, and neither are a lambda's captures or a member "
                  "function's object: take each as a parameter by value, or share a "
                  "std::shared_ptr<const T>");
  } else {
    check_sendable<First>();
  }
  (check_sendable<Rest>(), ...);
}

template <class T, class... Parameters>
class job_promise : public returning<T>, public pooled_by_owner {
 public:
  /// The checks are in a body because only by its turn does the compiler know a lambda's captures.
  job<T> get_return_object(
      std::source_location function = std::source_location::current()) noexcept {
    check_job_parameters<Parameters...>();
    check_sendable<T>();
    static_assert(alignof(job_promise) == alignof(task_frame));
    return job<T>(*this, function);
  }

  job_strand& strand() noexcept { return job_strand::of(*this); }

  template <class Awaiter>
  static consteval void check_awaitable() {
    if constexpr (Awaiter::awaited_by == audience::tasks) {
      static_assert(Awaiter::awaited_by != audience::tasks,
                    "this wait belongs to one shard, and a job may be on any: do it in a task, and "
                    "reach that with call_on()");
    } else {
      check_sendable<typename Awaiter::value_type>();
    }
  }
};

/// Awaits a job as part of the awaiting one's chain.
class subjob : public subtask {
 public:
  static constexpr audience awaited_by = audience::jobs;
  using subtask::subtask;
};

/// The strand is the request.
class offloaded_job_base : public remote_work, protected job_strand {
 public:
  [[nodiscard]] bool mark_for_a_client() noexcept final;
  [[nodiscard]] bool cancel() noexcept final;
  [[nodiscard]] wait_purpose purpose() const noexcept final {
    return {.what = "a job", .elsewhere = this, .job = origin()};
  }

 protected:
  offloaded_job_base(unstarted_task first, std::source_location origin) noexcept
      : job_strand(std::move(first), origin) {}
  offloaded_job_base(offloaded_job_base&&) noexcept = default;
  ~offloaded_job_base() = default;

 private:
  void send(shard& entrance) noexcept final;
  void on_cancellation() noexcept final { interrupt_if_anchored_here(); }
  void on_finished(error outcome) noexcept final { answer_request(std::move(outcome)); }
};

template <class T>
class offloaded_job final : public offloaded_job_base {
 public:
  using value_type = T;

  explicit offloaded_job(job<T> work) noexcept
      : offloaded_job_base(std::move(work.frame_), work.origin_) {}
  void deliver_to(value_slot<T>& slot) noexcept { first().deliver_to(slot); }
};

class [[nodiscard("a checkpoint does nothing until it is awaited")]] checkpoint_awaiter
    : public std::suspend_always {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller) const noexcept {
    static_assert(promise_of_a_job<Promise>,
                  "checkpoint() is for jobs: a task gives way with yield()");
    return job_strand::of(caller.promise()).at_checkpoint(caller.promise());
  }
};

}  // namespace detail

/// A coroutine for computing, which may go on on another shard after any co_await. Its parameters,
/// its result and the values that it awaits must be sendable. It ends and fails as a task does.
///
/// A task starts one with offload(). A job awaits another as it would call a function, and may also
/// await sleeps, shared channels, call_on() and tasks, which run on the shard where it then is.
template <class T = void>
class [[nodiscard("a job does nothing until it is awaited")]] job {
  using awaiter = detail::task_awaiter<T, detail::subjob>;

 public:
  using value_type = T;

  awaiter operator co_await() && { return awaiter(std::move(*this)); }
  /// Awaiting uses a job up: write `co_await std::move(work)`.
  void operator co_await() & = delete;

  /// Gives the value itself, or ends the awaiting job with the error. Nothing is thrown.
  detail::unwrapping<awaiter> or_fail() && { return {std::in_place, std::move(*this)}; }

 private:
  friend detail::unstarted_task frame_of(job&& work) noexcept { return std::move(work.frame_); }
  friend auto offloaded(job&& work) {
    return detail::remote_awaiter(detail::offloaded_job<T>(std::move(work)));
  }
  template <class, class...>
  friend class detail::job_promise;
  friend class detail::offloaded_job<T>;
  job(detail::task_frame& frame, std::source_location origin) noexcept
      : frame_(frame), origin_(origin) {}

  detail::unstarted_task frame_;
  std::source_location origin_;
};

}  // namespace pinshard

template <class T, class... Parameters>
struct std::coroutine_traits<pinshard::job<T>, Parameters...> {
  using promise_type = pinshard::detail::job_promise<T, Parameters...>;
};

namespace pinshard {

/// `co_await checkpoint();` lets the shard serve its I/O and its other jobs if the slice is over,
/// and ends the job with errc::cancelled if it is cancelled. It costs a few nanoseconds.
inline detail::checkpoint_awaiter checkpoint() noexcept {
  return {};
}

namespace detail {

template <class Function, class... Args>
job<value_of_call<Function, Args...>> call_as_job(Function function, Args... args) {
  co_await checkpoint();  // the only chance to notice a cancellation
  co_return co_await outcome_of(function, std::move(args)...).or_fail();
}

template <class Function, class... Args>
auto make_job(Function function, Args... args) {
  static_assert(!is_job<Function>,
                "offload takes a function and its arguments: write offload(work, a, b) in place of "
                "offload(work(a, b))");
  static_assert(std::invocable<Function&, Args...>,
                "offload cannot call this function with these arguments; it passes copies, so the "
                "function takes each by value");
  check_sendable_function<Function>();
  using returned = std::invoke_result_t<Function&, Args...>;
  if constexpr (is_job<returned>) {
    return function(std::move(args)...);
  } else {
    static_assert(!awaitable<returned>,
                  "a task cannot be offloaded, since it stays on its shard: make it a job<T>");
    return call_as_job(std::move(function), std::move(args)...);
  }
}

}  // namespace detail

/// Queues `function(args...)` on this shard, from where an idle one may steal it, and gives its
/// result. A task that awaits this resumes on its own shard. The function is a job, or a plain one
/// that gives a value or a result and is short enough to need no checkpoint.
///
/// Cancellation follows the job, and the wait ends only when the job has. A plain function that is
/// cancelled before its turn is not called.
template <class Function, class... Args>
auto offload(Function function, Args... args) {
  return offloaded(detail::make_job(std::move(function), std::move(args)...));
}

}  // namespace pinshard
