// A loop whose iterations are shared out among the idle shards.
#pragma once

#include <pinshard/sched/detail/collector.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/job.hpp>
#include <pinshard/sched/shards.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <ranges>
#include <tuple>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {

template <std::integral Number, std::integral Bound>
inline constexpr bool enable_sendable<std::ranges::iota_view<Number, Bound>> = true;

namespace detail {

/// Deals out the indices of a loop, to any thread. The portions shrink towards the end, so that few
/// are needed and yet no worker is left with a long one.
class portions {
 public:
  portions(std::size_t count, std::size_t workers) noexcept : count_(count), workers_(workers) {}

  /// From `first` up to `second`. They are equal when none is left.
  std::pair<std::size_t, std::size_t> next() noexcept {
    for (std::size_t first = dealt_.load(std::memory_order_relaxed);;) {
      const std::size_t left = count_ - first;
      const std::size_t size = std::min(left, 1 + (left / (8 * workers_)));
      if (dealt_.compare_exchange_weak(first, first + size, std::memory_order_relaxed)) {
        return {first, first + size};
      }
    }
  }

 private:
  std::atomic<std::size_t> dealt_ = 0;
  std::size_t count_;
  std::size_t workers_;
};

/// Lives in the task that awaits the loop. Each element and each value is one worker's alone.
template <class Range, class Body, class... Args>
struct parallel_loop {
  using element = std::ranges::range_value_t<Range>;
  using value_type = value_of_call<Body, element, const Args&...>;

  auto call(std::size_t index) {
    const auto at =
        std::ranges::begin(range) + static_cast<std::ranges::range_difference_t<Range>>(index);
    const auto with = [&](const Args&... shared) {
      if constexpr (is_job<std::invoke_result_t<Body&, element, const Args&...>>) {
        return body(element(std::ranges::iter_move(at)), shared...);
      } else {
        return outcome_of(body, element(std::ranges::iter_move(at)), shared...);
      }
    };
    return std::apply(with, args);
  }

  Range range;
  Body body;
  std::tuple<Args...> args;
  collector<value_type> values;
  portions indices;
};

}  // namespace detail

template <class Range, class Body, class... Args>
inline constexpr bool enable_sendable<detail::parallel_loop<Range, Body, Args...>*> = true;

namespace detail {

template <class Loop>
job<> work_through(Loop* loop) {
  for (;;) {
    const auto [first, last] = loop->indices.next();
    if (first == last) co_return;
    for (std::size_t index = first; index != last; ++index) {
      co_await checkpoint();
      result<> kept;
      if constexpr (is_job<decltype(loop->call(index))>) {
        kept = loop->values.put(index, co_await loop->call(index));
      } else {
        kept = loop->values.put(index, loop->call(index));
      }
      if (!kept) co_await fail(std::move(kept).error());
    }
  }
}

template <class Range, class Body, class... Args>
task<collected<typename parallel_loop<Range, Body, Args...>::value_type>> run_loop(Range range,
                                                                                   Body body,
                                                                                   Args... args) {
  using loop_type = parallel_loop<Range, Body, Args...>;
  const auto count = static_cast<std::size_t>(std::ranges::size(range));
  const std::size_t workers = std::min<std::size_t>(count, shard_count());
  loop_type loop{.range = std::move(range),
                 .body = std::move(body),
                 .args{std::move(args)...},
                 .values = decltype(loop.values)(count),
                 .indices{count, workers}};
  co_await with_group([&](task_group& all) {
    for (std::size_t worker = 0; worker != workers; ++worker) {
      all.spawn(work_through<loop_type>, &loop);
    }
  }).or_fail();
  co_return loop.values.take();
}

template <class Range, class Body, class... Args>
consteval void check_loop() {
  static_assert(std::ranges::random_access_range<Range> && std::ranges::sized_range<Range>,
                "parallel_for needs a range with a size and random access: move the elements into "
                "a std::vector");
  using element = std::ranges::range_value_t<Range>;
  static_assert(std::invocable<Body&, element, const Args&...>,
                "the body of parallel_for takes an element and then the arguments, each by value "
                "or by const&; the loop has its own copy of the range, so to change an element, "
                "return the new value");
  using returned = std::invoke_result_t<Body&, element, const Args&...>;
  static_assert(is_job<returned> || !awaitable<returned>,
                "the body of parallel_for cannot be a task, since that stays on its shard: make it "
                "a job<T>, or spawn the tasks in a group");
  check_sendable<Range>();
  check_sendable_function<Body>();
  check_sendable<value_of_call<Body, element, const Args&...>>();
  (check_sendable<Args>(), ...);
  check_constant_throughout<Args...>();
}

}  // namespace detail

/// Calls `body(element, args...)` for each element of `range`, which is a container or a
/// std::views::iota, in jobs that idle shards steal. The body is a job, or a plain function that
/// gives a value or a result and may take the arguments by const reference. Values come in a
/// vector, in the order of the range. The range, the arguments and the values must be sendable.
/// The range needs random access, and is taken by value: move it in to save the copy.
///
/// It is for computing: no more elements are in progress at once than there are shards. The first
/// failure, or cancellation, skips the elements that have not begun and cancels those that have.
template <class Range, class Body, class... Args>
auto parallel_for(Range range, Body body, Args... args) {
  detail::check_loop<Range, Body, Args...>();
  return detail::run_loop(std::move(range), std::move(body), std::move(args)...);
}

}  // namespace pinshard
