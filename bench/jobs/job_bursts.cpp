// Runs bursts of work on demand, all started on shard 0. It takes the flags of any program.
//
// Each line of standard input is a kind of burst and a count. The answer is a line with the
// nanoseconds that it took, and the resident bytes that it added at its height if it measures them.
#include <pinshard/net/app.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/job.hpp>

#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

namespace {

using namespace pinshard;

std::int64_t bytes_at_height = 0;

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * getpagesize();
}

/// A fixed amount of work, of about a millisecond.
job<> compute() {
  volatile unsigned hash = 0;
  for (int round = 0; round < 300; ++round) {
    unsigned running = hash;
    for (unsigned i = 0; i < 4000; ++i) running = (running * 31) + (i ^ (running >> 7U));
    hash = running;
    co_await checkpoint();
  }
}

job<> do_nothing() {
  co_return;
}

template <job<> (*Job)()>
task<> all_at_once(int count) {
  return with_group([count](task_group& all) {
    for (int i = 0; i < count; ++i) all.spawn(Job);
  });
}

template <int Tasks>
task<> tiny_jobs_in_turn(int count) {
  return with_group([count](task_group& all) {
    for (int i = 0; i < Tasks; ++i) {
      all.spawn([count]() -> task<> {
        for (int done = 0; done < count / Tasks; ++done) co_await offload(do_nothing).or_fail();
      });
    }
  });
}

task<> tiny_jobs_in_groups(int count) {
  constexpr int group_size = 10'000;
  for (int done = 0; done < count; done += group_size) {
    co_await all_at_once<do_nothing>(group_size).or_fail();
  }
}

task<> sleep_until_cancelled(duration span) {
  co_await sleep_for(span).or_fail();
}

/// Starts them, lets all fall asleep, each with a timer of its own, and cancels them.
task<> sleeping_tasks(int count) {
  const std::int64_t before = resident_bytes();
  co_await with_group([&](task_group& all) -> task<> {
    for (int i = 0; i < count; ++i) all.spawn(sleep_until_cancelled, duration(1h + (i * 1ms)));
    co_await yield().or_fail();
    bytes_at_height = resident_bytes() - before;
    all.cancel();
  }).or_fail();
}

task<> serve_bursts(app& /*running*/) {
  const std::map<std::string, task<> (*)(int)> kinds{{"compute", all_at_once<compute>},
                                                     {"tiny-in-turn", tiny_jobs_in_turn<1>},
                                                     {"tiny-from-many", tiny_jobs_in_turn<100>},
                                                     {"tiny-in-groups", tiny_jobs_in_groups},
                                                     {"sleep", sleeping_tasks}};
  std::string kind;
  int count = 0;
  const auto read_request = [&] { return static_cast<bool>(std::cin >> kind >> count); };
  while (co_await run_blocking(read_request).or_fail()) {
    if (!kinds.contains(kind))
      co_await fail({errc::invalid_argument, "no burst is called " + kind});
    const time_point start = now();
    co_await kinds.at(kind)(count).or_fail();
    std::cout << (now() - start).count() << ' ' << std::exchange(bytes_at_height, 0) << '\n'
              << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_app(argc, argv, {.server = false}, serve_bursts);
}
