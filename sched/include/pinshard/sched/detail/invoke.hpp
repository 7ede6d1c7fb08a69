// Turns whatever a user hands over, a callable or an awaitable, into a task that owns it.
#pragma once

#include <pinshard/sched/task.hpp>

#include <functional>
#include <type_traits>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {
template <class T>
class job;
}

namespace pinshard::detail {

template <class Work>
inline constexpr bool is_job = false;
template <class T>
inline constexpr bool is_job<job<T>> = true;

/// What a task awaits to have `work` done: the work itself, unless that is a job.
template <class Work>
decltype(auto) for_a_task(Work&& work) {
  if constexpr (is_job<Work>) {
    return offloaded(std::forward<Work>(work));
  } else {
    return std::forward<Work>(work);
  }
}

/// A task, a job, or one of the library's waits.
template <class Work>
concept awaitable = requires(Work work) {
  typename Work::value_type;
  std::move(work).or_fail().await_resume();
};

/// Anything whose or_fail() can be awaited: an awaitable or a result.
template <class Work>
concept fallible = requires(Work work) {
  typename Work::value_type;
  std::move(work).or_fail();
};

template <class Function, class... Args>
concept awaitable_call = awaitable<std::invoke_result_t<Function&, Args...>>;

template <class Returned>
struct unwrapped {
  static_assert(!error_like<Returned>,
                "a function that can fail returns a result<>, not a bare error: add -> result<>");
  using type = Returned;
};
template <fallible Returned>
struct unwrapped<Returned> {
  using type = typename Returned::value_type;
};

/// The T of a callable that returns T, result<T>, task<T> or another awaitable of T.
template <class Function, class... Args>
using value_of_call =
    typename unwrapped<std::remove_cvref_t<std::invoke_result_t<Function&, Args...>>>::type;

/// `object` is the object itself, a std::ref or any kind of pointer.
template <class Member, class Class, class Object>
auto&& owner_of(Member Class::* /*member*/, Object&& object) {
  using given = std::remove_cvref_t<Object>;
  if constexpr (std::is_base_of_v<Class, given>) {
    return std::forward<Object>(object);
  } else if constexpr (std::is_reference_v<std::unwrap_reference_t<given>>) {
    return object.get();
  } else {
    return *object;
  }
}

/// Calls a function that does not suspend, and gives a result whatever it returns. A reference may
/// be to a converted argument, which std::invoke would destroy before it is copied.
template <class Function, class... Args>
result<value_of_call<Function, Args...>> outcome_of(Function& function, Args&&... args) {
  using returned = std::invoke_result_t<Function&, Args...>;
  if constexpr (std::is_void_v<returned>) {
    std::invoke(function, std::forward<Args>(args)...);
    return {};
  } else if constexpr (!std::is_member_pointer_v<Function>) {
    return function(std::forward<Args>(args)...);
  } else if constexpr (std::is_reference_v<returned> && sizeof...(Args) > 1) {
    return [&](auto&& object, auto&&... rest) -> result<value_of_call<Function, Args...>> {
      return (owner_of(function, std::forward<decltype(object)>(object)).*
              function)(std::forward<decltype(rest)>(rest)...);
    }(std::forward<Args>(args)...);
  } else {
    return std::invoke(function, std::forward<Args>(args)...);
  }
}

/// The frame holds the callable, its arguments and any temporaries made from them until the call
/// has ended, so a lambda's captures and a coroutine's reference parameters stay alive. That rules
/// out std::invoke, in which a converted argument dies as soon as the coroutine has been made.
template <class Function, class... Args>
task<value_of_call<Function, Args...>> call_as_task(Function function, Args... args) {
  if constexpr (fallible<std::invoke_result_t<Function&, Args...>>) {
    co_return co_await for_a_task(function(std::forward<Args>(args)...)).or_fail();
  } else {
    co_return function(std::forward<Args>(args)...);
  }
}

template <class Member, class Class, class Object, class... Args>
  requires std::is_function_v<Member>
task<value_of_call<Member Class::*, Object, Args...>> call_as_task(Member Class::* member,
                                                                   Object object, Args... args) {
  auto& self = owner_of(member, object);
  if constexpr (fallible<std::invoke_result_t<Member Class::*, Object, Args...>>) {
    co_return co_await for_a_task((self.*member)(std::move(args)...)).or_fail();
  } else {
    co_return (self.*member)(std::move(args)...);
  }
}

template <class T>
task<T> as_task(task<T> work) noexcept {
  return work;
}

template <awaitable Work>
task<typename Work::value_type> as_task(Work work) {
  co_return co_await for_a_task(std::move(work)).or_fail();
}

template <std::invocable Function>
auto as_task(Function function) {
  return call_as_task(std::move(function));
}

template <class Work>
using value_of_work = typename decltype(as_task(std::declval<Work>()))::value_type;

}  // namespace pinshard::detail
