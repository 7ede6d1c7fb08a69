// The cost of the scheduler's primitives. Each time is for one operation.
#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/job.hpp>
#include <pinshard/sched/metrics.hpp>
#include <pinshard/sched/runtime.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/shared_channel.hpp>
#include <pinshard/sched/time.hpp>

#include <benchmark/benchmark.h>

#include <array>

namespace pinshard {
namespace {

constexpr int batch = 128 * 1024;

/// `operations` does `batch` of them, so that the trip to the shard is lost in the total.
void on_a_shard(benchmark::State& state, task<> (*operations)(), unsigned shard_count) {
  runtime shards = runtime::start({.shards = shard_count}).value();
  while (state.KeepRunningBatch(batch)) shards.run(operations).value();
}

/// Shares a batch between `Tasks` tasks that each await `Operation` again and again.
template <int Tasks, auto Operation>
task<> repeat() {
  return with_group([](task_group& all) {
    for (int i = 0; i < Tasks; ++i) {
      all.spawn([]() -> task<> {
        for (int done = 0; done < batch / Tasks; ++done) (void)co_await Operation();
      });
    }
  });
}

[[gnu::noinline]] task<int> succeed() {
  co_return 1;
}
[[gnu::noinline]] task<int> refuse() {
  co_return errc::closed;
}
task<int> pass_on_a_failure() {
  co_return co_await refuse().or_fail();
}
auto succeed_within_a_second() {
  return within(1s, succeed());
}
auto call_shard_one() {
  return call_on(1, this_shard);
}

auto run_a_task_on_shard_one() {
  return call_on(1, succeed);
}

template <int AtATime>
task<> spawn_and_join() {
  for (int done = 0; done < batch; done += AtATime) {
    co_await with_group([](task_group& all) {
      for (int i = 0; i < AtATime; ++i) all.spawn([]() -> task<> { co_return; });
    }).or_fail();
  }
}

task<> event_round_trip() {
  std::array<event, 2> turns;
  const auto play = [&](std::size_t side) -> task<> {
    for (int done = 0; done < batch; ++done) {
      co_await turns[side].wait().or_fail();
      turns[side].reset();
      turns[1 - side].set();
    }
  };
  turns[0].set();
  co_await with_group([&](task_group& both) {
    both.spawn(play, 0U);
    both.spawn(play, 1U);
  }).or_fail();
}

task<> channel_round_trip() {
  channel<int> there(1);
  channel<int> back(1);
  co_await with_group([&](task_group& both) -> task<> {
    both.spawn([&]() -> task<> {
      for (int done = 0; done < batch; ++done) (void)co_await back.send(*co_await there.receive());
    });
    for (int done = 0; done < batch; ++done) {
      co_await there.send(done).or_fail();
      (void)co_await back.receive();
    }
  }).or_fail();
}

job<> answer_each(shared_channel<int> asked, shared_channel<int> answered) {
  for (int done = 0; done < batch; ++done) {
    const int number = co_await asked.receive().or_fail();
    co_await answered.send(number).or_fail();
  }
}

task<> channel_round_trip_of_jobs() {
  const shared_channel<int> there(1);
  const shared_channel<int> back(1);
  co_await there.send(0).or_fail();
  co_await with_group([&](task_group& both) {
    both.spawn(answer_each, there, back);
    both.spawn(answer_each, back, there);
  }).or_fail();
}

task<> yields_of_two_jobs() {
  const auto give_way = []() -> job<> {
    for (int done = 0; done < batch / 2; ++done) (void)co_await yield();
  };
  return with_group([=](task_group& both) {
    both.spawn(give_way);
    both.spawn(give_way);
  });
}

/// To another shard, `AtATime` values with each send and receive.
template <int AtATime>
task<> shared_channel_stream() {
  const shared_channel<int> numbers(1024);
  const auto consume = [&]() -> task<> {
    for (std::size_t done = 0; done < batch;) {
      if constexpr (AtATime == 1) {
        (void)co_await numbers.receive();
        ++done;
      } else {
        done += (co_await numbers.receive_many(AtATime))->size();
      }
    }
  };
  co_await with_group([&](task_group& both) -> task<> {
    both.spawn([&] { return call_on(1, consume); });
    for (int done = 0; done < batch; done += AtATime) {
      if constexpr (AtATime == 1) {
        co_await numbers.send(done).or_fail();
      } else {
        co_await numbers.send_many(std::vector(AtATime, done)).or_fail();
      }
    }
  }).or_fail();
}

auto offload_nothing() {
  return offload([]() -> job<> { co_return; });
}

task<> checkpoints() {
  co_await offload([]() -> job<> {
    for (int done = 0; done < batch; ++done) co_await checkpoint();
  }).or_fail();
}

/// Beside yield, it shows what a request_timer adds when `Tasks` requests share a turn.
template <int Tasks>
task<> timed_requests() {
  return with_group([](task_group& all) {
    for (int i = 0; i < Tasks; ++i) {
      all.spawn([]() -> task<> {
        for (int done = 0; done < batch / Tasks; ++done) {
          (void)co_await yield();
          const metrics::request_timer timer;
        }
      });
    }
  });
}

task<> count_up() {
  static const metrics::counter counted("counted_total", "");
  for (int done = 0; done < batch; ++done) counted.add();
  co_return;
}

[[maybe_unused]] const bool registered = [] {
  const auto add = [](const char* name, task<> (*operations)(), unsigned shards = 1) {
    benchmark::RegisterBenchmark(name, on_a_shard, operations, shards)->UseRealTime();
  };
  add("await_a_task", repeat<1, succeed>);
  add("fail_through_two_tasks", repeat<1, pass_on_a_failure>);
  add("await_a_task_within_a_deadline", repeat<1, succeed_within_a_second>);
  add("yield/tasks:1", repeat<1, yield>);
  add("yield/tasks:2", repeat<2, yield>);
  add("yield/tasks:128", repeat<128, yield>);
  add("yield/jobs:2", yields_of_two_jobs);
  add("yield_and_time_a_request/tasks:1", timed_requests<1>);
  add("yield_and_time_a_request/tasks:128", timed_requests<128>);
  add("add_to_a_counter", count_up);
  add("event_round_trip", event_round_trip);
  add("channel_round_trip/tasks", channel_round_trip);
  add("channel_round_trip/jobs", channel_round_trip_of_jobs);
  add("checkpoint", checkpoints);
  add("offload/tasks:1", repeat<1, offload_nothing>);
  add("offload/tasks:128", repeat<128, offload_nothing>);
  add("shared_channel/at_a_time:1", shared_channel_stream<1>, 2);
  add("shared_channel/at_a_time:128", shared_channel_stream<128>, 2);
  add("spawn_and_join/at_a_time:1", spawn_and_join<1>);
  add("spawn_and_join/at_a_time:128", spawn_and_join<128>);
  add("call_another_shard/in_flight:1", repeat<1, call_shard_one>, 2);
  add("call_another_shard/in_flight:128", repeat<128, call_shard_one>, 2);
  add("task_on_another_shard/in_flight:1", repeat<1, run_a_task_on_shard_one>, 2);
  add("task_on_another_shard/in_flight:128", repeat<128, run_a_task_on_shard_one>, 2);
  return true;
}();

}  // namespace
}  // namespace pinshard
