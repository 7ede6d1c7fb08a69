// Each job runs once, on one shard at a time, however it is stolen, woken and cancelled.
#include "choices.hpp"
#include "scenarios.hpp"

#include <pinshard/sched/job.hpp>
#include <pinshard/sched/shards.hpp>

#include <deque>

namespace pinshard::scenarios {
namespace {

struct job_record {
  unsigned steps_wanted = 0;
  duration step_time{};
  unsigned starts = 0;
  unsigned steps_done = 0;
  bool in_a_step = false;
  bool alive = false;
};

/// Not thread-safe, and in a simulation it need not be.
struct job_ticket {
  job_record* record;
  std::deque<job_record>* all;
};

}  // namespace
}  // namespace pinshard::scenarios

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::scenarios::job_ticket> = true;

namespace pinshard::scenarios {
namespace {

job_ticket issue(std::deque<job_record>& all, unsigned steps, duration step_time) {
  return {&all.emplace_back(job_record{.steps_wanted = steps, .step_time = step_time}), &all};
}

class sign_of_life {
 public:
  explicit sign_of_life(job_record& record) : record_(&record) {
    expect(++record.starts == 1, "a job was started twice");
    record.alive = true;
  }
  sign_of_life(sign_of_life&&) = delete;
  sign_of_life& operator=(sign_of_life&&) = delete;
  ~sign_of_life() { expect(std::exchange(record_->alive, false), "a job was destroyed twice"); }

 private:
  job_record* record_;
};

void take_step(job_record& record, unsigned step) {
  expect(!std::exchange(record.in_a_step, true), "a job ran on two shards at once");
  expect(record.steps_done++ == step, "a job's step was repeated or left out");
  if (record.step_time != 0ns) sim::compute(record.step_time);
  record.in_a_step = false;
}

job<unsigned> compute_only(job_ticket ticket) {
  const sign_of_life living(*ticket.record);
  for (unsigned step = 0; step != ticket.record->steps_wanted; ++step) {
    take_step(*ticket.record, step);
    co_await checkpoint();
  }
  co_return ticket.record->steps_done;
}

job<unsigned> roam(job_ticket ticket) {
  const sign_of_life living(*ticket.record);
  for (unsigned step = 0; step != ticket.record->steps_wanted; ++step) {
    take_step(*ticket.record, step);
    const std::uint64_t whim = sim::pick(0, 11);
    if (whim == 0) co_await sleep_for(any_time(300us)).or_fail();
    if (whim == 1) co_await yield().or_fail();
    if (whim == 2) co_await compute_only(issue(*ticket.all, 2, 5us)).or_fail();
    if (whim == 3) co_await offload(compute_only, issue(*ticket.all, 2, 20us)).or_fail();
    if (whim == 4) (void)co_await within(any_time(200us), sleep_for(100us));
    if (whim == 5) {
      const unsigned callee = up_to(shard_count()) - 1;
      expect(co_await call_on(callee, this_shard).or_fail() == callee, "a call went astray");
    }
    co_await checkpoint();
  }
  co_return ticket.record->steps_done;
}

task<> await_job(job<unsigned> (*work)(job_ticket), job_ticket ticket, duration patience) {
  const unsigned home = this_shard();
  const result<unsigned> steps = co_await within(patience, offload(work, ticket));
  const job_record& record = *ticket.record;
  expect(this_shard() == home, "a task came back on another shard");
  expect(!record.alive, "a wait ended before its job did");
  if (patience != forever && steps.error() == errc::timed_out) co_return;
  expect(steps && *steps == record.steps_wanted && record.starts == 1, "a job did not run once: {}",
         steps.error().message());
}

task<> offload_a_mix(std::deque<job_record>& all, unsigned count) {
  const double cancelled = one_of({0.0, 0.2, 0.8});
  return with_group([&all, count, cancelled](task_group& waiting) -> task<> {
    for (unsigned left = count; left != 0; --left) {
      const job_ticket ticket = issue(all, up_to(8), one_of<duration>({0us, 3us, 60us}));
      waiting.spawn(await_job, roam, ticket, sim::chance(cancelled) ? any_time(1ms) : forever);
      co_await maybe_pause(3ms).or_fail();
    }
  });
}

/// More than a shard's own queue holds.
task<> offload_a_flood(std::deque<job_record>& all) {
  return with_group([&all](task_group& waiting) {
    for (int left = 1500; left != 0; --left) {
      waiting.spawn(await_job, compute_only, issue(all, 1, left % 4 == 0 ? 10us : 0us), forever);
    }
  });
}

/// The others are idle, and may be in any state of falling asleep.
task<> get_stuck(std::deque<job_record>& all) {
  co_await sleep_for(any_time(5ms)).or_fail();
  const std::size_t first = all.size();
  co_await with_group([&](task_group& waiting) {
    for (unsigned left = up_to(6); left != 0; --left) {
      waiting.spawn(await_job, compute_only, issue(all, 1, one_of<duration>({0us, 50us})), forever);
    }
    waiting.spawn([&]() -> task<> {
      // The jobs are queued by then, unless this shard has run them.
      while (all.back().starts == 0 && queue_depths_of(this_shard()).jobs == 0) {
        co_await yield().or_fail();
      }
      sim::compute(500ms);
      expect(queue_depths_of(this_shard()).jobs == 0,
             "{} of {} jobs waited out a stuck shard while the others slept",
             queue_depths_of(this_shard()).jobs, all.size() - first);
    });
  }).or_fail();
}

}  // namespace

task<> jobs() {
  std::deque<job_record> all;
  co_await sim::run_host(2, any_host(), [&all] {
    return with_group([&all](task_group& sources) {
      if (sim::chance(0.05)) sources.spawn(offload_a_flood, std::ref(all));
      for (unsigned left = up_to(4); left != 0; --left) {
        sources.spawn([&all] {
          return call_on(up_to(shard_count()) - 1, offload_a_mix, std::ref(all), up_to(40));
        });
      }
    });
  }).or_fail();
  for (const job_record& each : all) expect(!each.alive, "a job outlived its runtime");
}

task<> stuck_shards() {
  std::deque<job_record> all;
  sim::host_options machine = any_host();
  machine.runtime.steal = true;
  co_await sim::run_host(2, machine, [&all]() -> task<> {
    for (unsigned left = up_to(8); left != 0; --left) {
      co_await call_on(up_to(shard_count()) - 1, get_stuck, std::ref(all)).or_fail();
    }
  }).or_fail();
}

}  // namespace pinshard::scenarios
