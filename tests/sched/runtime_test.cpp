// Starting, using and stopping runtimes.
#include "../../sched/src/stealing/job_scheduler.hpp"
#include "../support/process.hpp"
#include "../support/task_test.hpp"

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/detail/shard.hpp>

#include <malloc.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

// Null unless a sanitizer has replaced malloc.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace pinshard::test {
namespace {

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

int mapped_rings() {
  int count = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) count += line.contains("io_uring") ? 1 : 0;
  return count;
}

TEST(a_runtime, pins_and_names_its_threads) {
  runtime shards = start_runtime({.shards = 3}).value();
  const auto inspect = [&] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    EXPECT_EQ(name.data(), "shard-" + std::to_string(this_shard()));
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    EXPECT_EQ(CPU_COUNT(&allowed), 1);
    EXPECT_EQ(sched_getcpu(), shards.cpu_of(this_shard()));
  };
  EXPECT_TRUE(shards.run([&] { return on_every_shard(inspect); }));
  EXPECT_EQ(shards.shard_count(), 3U);
}

TASK_TEST(a_runtime, gives_every_shard_the_driver_that_was_asked_for) {
  co_await on_every_shard([] {
    EXPECT_EQ(detail::shard::current().io().name(), on_epoll() ? "epoll" : "io_uring");
  }).or_fail();
}

TEST(a_runtime, takes_its_shards_from_the_cpus_that_the_caller_may_use) {
  std::jthread([] {
    const auto here = static_cast<unsigned>(sched_getcpu());
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(here, &only);
    ASSERT_EQ(sched_setaffinity(0, sizeof only, &only), 0);
    const runtime shards = start_runtime().value();
    EXPECT_EQ(shards.shard_count(), 1U);
    EXPECT_EQ(shards.cpu_of(0), here);
  }).join();
}

TEST(a_runtime, gives_a_value_that_may_outlive_it) {
  const buffer kept = start_runtime({.shards = 1})->run([] { return buffer("kept"); }).value();
  EXPECT_EQ(kept.text(), "kept");
}

TEST(a_runtime, serves_several_threads_beside_another_runtime) {
  std::array runtimes{start_runtime({.shards = 1}).value(), start_runtime({.shards = 2}).value()};
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (unsigned caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, which = caller % 2] {
      for (int i = 0; i < 500; ++i) EXPECT_EQ(*runtimes.at(which).run(shard_count), which + 1);
    });
  }
}

TEST(a_runtime, cancels_its_task_on_a_stop_request_whenever_that_comes) {
  runtime shards = start_runtime({.shards = 1}).value();
  for (int round = 0; round < 500; ++round) {
    std::stop_source stop;
    if (round == 0) stop.request_stop();
    const std::jthread stopper([&] { stop.request_stop(); });
    if (round % 2 == 0) {
      EXPECT_EQ(shards.run([] { return sleep_for(forever); }, stop.get_token()).error(),
                errc::cancelled);
    } else {
      EXPECT_EQ(*shards.run([] { return 1; }, stop.get_token()), 1);
    }
  }
}

TEST(a_runtime, may_be_stopped_by_several_threads_at_once) {
  for (int round = 0; round < 50; ++round) {
    runtime shards = start_runtime({.shards = 2}).value();
    const std::jthread one([&] { shards.stop(); });
    const std::jthread another([&] { shards.stop(); });
    shards.stop();
    EXPECT_EQ(shards.run([] {}).error(), errc::shutting_down);
  }
}

TEST(a_runtime, aborts_when_one_of_its_own_threads_stops_it) {
  const auto on_a_shard = [] {
    runtime shards = start_runtime({.shards = 1}).value();
    (void)shards.run([&] { shards.stop(); });
  };
  const auto on_the_pool = [] {
    runtime shards = start_runtime({.shards = 1}).value();
    (void)shards.run([&] { return run_blocking([&] { shards.stop(); }); });
  };
  EXPECT_DEATH(on_a_shard(), "cannot be stopped from one of its own shards");
  EXPECT_DEATH(on_the_pool(), "cannot be stopped from one of its own blocking calls");
}

TEST(a_runtime, starts_and_stops_ten_thousand_times_with_nothing_lost_or_left) {
  const auto live_once = [] {
    runtime shards = start_runtime({.shards = 2}).value();
    ASSERT_EQ(*shards.run([] { return within(patience, call_on(1, this_shard)); }), 1U);
  };
  for (int i = 0; i < 100; ++i) live_once();
  const auto descriptors = open_descriptors();
  const std::size_t heap = heap_in_use();
  for (int i = 0; i < 10'000; ++i) live_once();
  EXPECT_EQ(open_descriptors(), descriptors);
  EXPECT_EQ(mapped_rings(), 0);
  // Less than the smallest block, were it lost each time.
  EXPECT_LT(heap_in_use(), heap + 80'000);
}

TEST(a_runtime, that_cannot_start_every_shard_says_why_and_leaves_nothing) {
  EXPECT_TRUE(start_runtime({.shards = 1}));
  const auto descriptors = open_descriptors();
  error failure;
  {
    const open_file_limit tight(static_cast<rlim_t>(descriptors) + 8);
    failure = start_runtime({.shards = 16}).error();
  }
  EXPECT_EQ(failure, std::errc::too_many_files_open);
  EXPECT_TRUE(failure.message().contains("ulimit -n")) << failure.message();
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(a_runtime, repeats_its_random_numbers_for_a_seed_and_varies_them_by_shard) {
  const auto draw = [](std::optional<std::uint64_t> seed, unsigned shard) {
    return *start_runtime({.shards = 2, .seed = seed})->run([&] {
      return call_on(shard, random_bits);
    });
  };
  EXPECT_EQ(draw(7, 1), draw(7, 1));
  EXPECT_NE(draw(7, 0), draw(7, 1));
  EXPECT_NE(draw(std::nullopt, 0), draw(std::nullopt, 0));
}

/// Has no I/O, and its clock jumps over every sleep.
class leaping_driver final : public detail::driver {
 public:
  explicit leaping_driver(time_point& clock) : clock_(&clock) {}
  [[nodiscard]] std::string_view name() const noexcept override { return "leaping"; }
  [[nodiscard]] time_point now() const noexcept override { return *clock_; }
  void accept(detail::operation&, int, bool) noexcept override {}
  void connect(detail::operation&, int, std::span<const std::byte>) noexcept override {}
  void receive(detail::operation&, int, std::size_t) noexcept override {}
  void send(detail::operation&, int, const detail::buffer_queue&) noexcept override {}
  void forget_socket(detail::operation&) noexcept override {}
  void poll(detail::operation&, int, detail::readiness) noexcept override {}
  void cancel(detail::operation&) noexcept override {}
  void wait(duration timeout) noexcept override { *clock_ += timeout == forever ? 0ns : timeout; }
  void deliver() noexcept override {}
  [[nodiscard]] bool has_work() noexcept override { return false; }
  void wake() noexcept override {}
  void finish() noexcept override {}

 private:
  time_point* clock_;
};

TEST(shards, can_all_be_stepped_by_one_thread_on_a_simulated_clock) {
  struct main_strand final : detail::strand {
    detail::unstarted_task make_task() override {
      return frame_of(detail::as_task(call_on(1, [] { return sleep_for(24h); })));
    }
    void on_finished(error outcome) noexcept override { succeeded = !outcome; }
    bool succeeded = false;
  } main;

  time_point clock;
  const auto team = std::make_shared<detail::job_team>(2);
  std::vector<std::unique_ptr<detail::shard>> shards(2);
  for (unsigned index = 0; index < shards.size(); ++index) {
    shards[index] = std::make_unique<detail::shard>(
        detail::shard_setup{.index = index, .siblings = shards, .spin = 0ns},
        detail::job_setup{.team = team, .place = index, .victims = {{1 - index}}, .slice = 100us});
    shards[index]->attach(std::make_unique<leaping_driver>(clock));
  }
  shards[0]->schedule(main);
  for (int turn = 0; turn < 10; ++turn) {
    for (const auto& shard : shards) {
      detail::shard::set_current(shard.get());
      shard->step();
      shard->wait();
    }
  }
  detail::shard::set_current(nullptr);
  EXPECT_TRUE(main.succeeded);
  EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(clock.time_since_epoch()), 24h);
}

}  // namespace
}  // namespace pinshard::test
