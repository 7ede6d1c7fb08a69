// The cost of timers and buffers.
#include <pinshard/reactor/detail/buffer_queue.hpp>
#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/reactor/detail/timer_wheel.hpp>

#include <benchmark/benchmark.h>

#include <random>
#include <string>
#include <vector>

namespace pinshard::detail {
namespace {

struct alarm final : timer {
  void on_deadline() noexcept override {}
};

/// With as many other timers armed as the argument says. The cost should not depend on it.
void timer_arm_and_cancel(benchmark::State& state) {
  std::minstd_rand random(1);
  const auto some_deadline = [&] { return time_point(random() * 100ns); };
  timer_wheel wheel;
  std::vector<alarm> others(static_cast<std::size_t>(state.range(0)));
  for (alarm& each : others) wheel.arm(each, some_deadline());
  alarm measured;
  for ([[maybe_unused]] auto iteration : state) {
    wheel.arm(measured, some_deadline());
    measured.disarm();
  }
}
BENCHMARK(timer_arm_and_cancel)->Arg(0)->Arg(10'000)->Arg(1'000'000);

void timer_arm_and_fire(benchmark::State& state) {
  timer_wheel wheel;
  alarm measured;
  time_point time;
  for ([[maybe_unused]] auto iteration : state) {
    wheel.arm(measured, time + 1ms);
    time += 2ms;
    benchmark::DoNotOptimize(wheel.expire(time));
  }
}
BENCHMARK(timer_arm_and_fire);

/// What an echo does with a message of the argument's size.
void buffer_copy_queue_and_free(benchmark::State& state) {
  shard_counters tally;
  memory_pool pool(1U << 20U, tally);
  memory_pool::use_on_this_thread(&pool);
  const std::string message(static_cast<std::size_t>(state.range(0)), 'x');
  buffer_queue queue;
  for ([[maybe_unused]] auto iteration : state) {
    queue.push(buffer(message));
    queue.drop(message.size());
  }
  memory_pool::use_on_this_thread(nullptr);
}
BENCHMARK(buffer_copy_queue_and_free)->Arg(64)->Arg(4096);

}  // namespace
}  // namespace pinshard::detail
