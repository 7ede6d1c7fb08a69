// A program's own metrics: where their values go, and what is refused.
#include "../support/task_test.hpp"

#include <pinshard/sched/detail/metric_registry.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/metrics.hpp>

#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace pinshard::test {
namespace {

using detail::metric_registry;

std::uint32_t cell_of(const std::string& name, const metrics::labels& fixed = {}) {
  return metric_registry::of_process().all().at(name).series.at(fixed);
}

double value_on(unsigned shard, std::uint32_t cell) {
  return detail::shard::current().sibling(shard).user_metrics().read(cell);
}

TASK_TEST(a_metric, has_a_value_for_each_shard_and_one_series_for_the_same_name_and_labels) {
  const metrics::labels red{{"colour", "red"}};
  const metrics::counter apples("apples_total", "", red);
  apples.add();
  metrics::counter("apples_total", "", red).add(2);
  metrics::counter("apples_total", "", {{"colour", "green"}}).add(100);
  apples.add(-1);
  apples.add(NAN);
  co_await call_on(1, [apples] { apples.add(5); }).or_fail();
  EXPECT_EQ(value_on(0, cell_of("apples_total", red)), 3);
  EXPECT_EQ(value_on(1, cell_of("apples_total", red)), 5);
}

TASK_TEST(a_histogram, counts_a_value_under_the_first_bound_that_it_does_not_exceed) {
  const metrics::histogram times("baking_seconds", "", {1, 2});
  for (const double each : {0.5, 1.0, 2.5, std::nan("")}) times.observe(each);
  times.observe(1500ms);
  std::vector<double> cells(4);
  for (std::uint32_t cell = cell_of("baking_seconds"); double& each : cells) {
    each = value_on(0, cell++);
  }
  EXPECT_EQ(cells, (std::vector<double>{2, 1, 1, 5.5}));
  co_return;
}

TEST(a_metric, loses_no_update_from_threads_that_are_no_shards) {
  const metrics::gauge level("level", "");
  level.set(0);
  const auto raise = [&] {
    for (int each = 0; each != 100'000; ++each) level.add(1);
  };
  {
    const std::jthread other(raise);
    raise();
  }
  EXPECT_EQ(metric_registry::of_process().common_cells().read(cell_of("level")), 200'000);
}

TEST(a_metric, aborts_on_what_prometheus_could_not_read) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(metrics::counter("two words", ""), "a metric's name.*two words");
  EXPECT_DEATH(metrics::counter("pinshard_turns_total", ""), "a metric's name");
  EXPECT_DEATH(metrics::gauge("fine", "", {{"shard", "1"}}), "a label's name");
  EXPECT_DEATH(metrics::histogram("falling", "", {2, 1}), "finite and rise");
  const metrics::histogram taken("taken", "", {1});
  EXPECT_DEATH(metrics::gauge("taken", ""), "another kind");
  EXPECT_DEATH(metrics::gauge("taken_sum", ""), "also takes its name");
}

TEST(a_metric, is_dropped_and_counted_beyond_the_limit_on_series) {
  metric_registry own;
  const auto add = [&](std::size_t user) {
    return own.add("logins_total", {}, {{"user", std::to_string(user)}}).first_cell;
  };
  const std::uint32_t first = add(0);
  for (std::size_t user = 1; user != metrics::max_series + 3; ++user) add(user);
  EXPECT_EQ(own.all().at("logins_total").series.size(), metrics::max_series);
  EXPECT_EQ(own.dropped_series(), 3U);
  EXPECT_EQ(add(0), first);
}

TASK_TEST(a_request_timer, counts_every_request_though_each_began_in_another_turn) {
  constexpr unsigned requests = 600;
  event go;
  co_await with_group([&](task_group& all) -> task<> {
    for (unsigned each = 0; each != requests; ++each) {
      all.spawn([&]() -> task<> {
        const metrics::request_timer timer;
        co_await go.wait().or_fail();
      });
      co_await yield().or_fail();
    }
    co_await sleep_for(5ms).or_fail();
    go.set();
  }).or_fail();
  co_await sleep_for(1ms).or_fail();
  EXPECT_EQ(count_of(shard_counter::requests), requests);
  EXPECT_GE(detail::shard::current().vitals().request_time.sum_seconds(), requests * 0.004);
}

}  // namespace
}  // namespace pinshard::test
