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

namespace pinshard {

template <std::integral Number>
inline constexpr bool enable_sendable<std::ranges::iota_view<Number, Number>> = true;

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

}  // namespace detail

/// Calls `body(element, args...)` for each element of `range`, which is a container or a
/// std::views::iota, in jobs that idle shards steal. The body is a job, or a plain function that
/// gives a value or a result and may take the arguments by const reference. Values come in a
/// vector, in the order of the range. The range, the arguments and the values must be sendable.
///
/// It is for computing: no more elements are in progress at once than there are shards. The first
/// failure, or cancellation, skips the elements that have not begun and cancels those that have.
template <std::ranges::random_access_range Range, class Body, class... Args>
task<detail::collected<typename detail::parallel_loop<Range, Body, Args...>::value_type>>
parallel_for(Range range, Body body, Args... args) {
  using loop_type = detail::parallel_loop<Range, Body, Args...>;
  detail::check_sendable<Range>();
  detail::check_sendable_function<Body>();
  detail::check_sendable<typename loop_type::value_type>();
  (detail::check_sendable<Args>(), ...);

  const auto count = static_cast<std::size_t>(std::ranges::size(range));
  const std::size_t workers = std::min<std::size_t>(count, shard_count());
  loop_type loop{.range = std::move(range),
                 .body = std::move(body),
                 .args{std::move(args)...},
                 .values = decltype(loop.values)(count),
                 .indices{count, workers}};
  co_await with_group([&](group& all) {
    for (std::size_t worker = 0; worker != workers; ++worker) {
      all.spawn(detail::work_through<loop_type>, &loop);
    }
  }).or_fail();
  co_return loop.values.take();
}

}  // namespace pinshard
