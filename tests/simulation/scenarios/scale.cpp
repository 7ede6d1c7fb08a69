// Runs the same work on 8 to 64 shards, and counts.
#include "scale.hpp"

#include "choices.hpp"

#include <pinshard/sched/job.hpp>
#include <pinshard/sched/shards.hpp>

#include <array>
#include <cmath>

namespace pinshard::scenarios {
namespace {

constexpr std::array shard_counts{8U, 16U, 32U, 64U};
constexpr std::uint64_t seeds = 6;

void work_for(duration span) {
  sim::compute(span);
}

task<> offload_bursts(unsigned bursts, unsigned jobs, duration each, duration longest_gap) {
  for (unsigned burst = 0; burst != bursts; ++burst) {
    co_await sleep_for(sim::pick(0ns, longest_gap)).or_fail();
    co_await with_group([=](task_group& waiting) {
      for (unsigned job = 0; job != jobs; ++job)
        waiting.spawn([=] { return offload(work_for, each); });
    }).or_fail();
  }
}

struct workload {
  std::string_view name;
  task<> (*body)();
};

constexpr auto workloads = std::to_array<workload>({
    {"one shard, bursts of 100 jobs of 100 us", [] { return offload_bursts(10, 100, 100us, 5ms); }},
    {"one shard, pairs of jobs of 100 us", [] { return offload_bursts(200, 2, 100us, 1ms); }},
    {"one shard, single jobs of 1 us", [] { return offload_bursts(400, 1, 1us, 200us); }},
    {"every shard, bursts of 8 jobs of 100 us",
     [] { return on_every_shard([] { return offload_bursts(4, 8, 100us, 10ms); }); }},
});

result<stealing_cost> measure(const workload& load, unsigned shards) {
  std::array<double, detail::counter_count> sums{};
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const sim::report run = sim::run(
        seed, {.host = {.runtime = {.shards = shards}}, .faults = {.max_stall = 0ns}}, load.body);
    if (!run) return run.failure;
    for (std::size_t each = 0; each != detail::counter_count; ++each) {
      sums[each] += static_cast<double>(run.totals[each]);
    }
  }
  const auto per_job = [&](shard_counter which) {
    return sums[std::to_underlying(which)] / sums[std::to_underlying(shard_counter::jobs_started)];
  };
  return stealing_cost{
      .shards = shards,
      .wake_ups_per_job = per_job(shard_counter::wake_ups) + per_job(shard_counter::lookouts),
      .attempts_per_job = per_job(shard_counter::steal_attempts),
      .share_stolen = per_job(shard_counter::jobs_stolen)};
}

}  // namespace

double cost_curve::exponent() const {
  const stealing_cost& few = points.front();
  const stealing_cost& many = points.back();
  const double growth = std::max(many.wake_ups_per_job / few.wake_ups_per_job,
                                 many.attempts_per_job / few.attempts_per_job);
  return std::log(growth) / std::log(static_cast<double>(many.shards) / few.shards);
}

result<std::vector<cost_curve>> measure_stealing() {
  std::vector<cost_curve> curves;
  for (const workload& load : workloads) {
    cost_curve& curve = curves.emplace_back(cost_curve{.workload = load.name, .points{}});
    for (const unsigned shards : shard_counts) {
      const result<stealing_cost> cost = measure(load, shards);
      if (!cost) return cost.error();
      curve.points.push_back(*cost);
    }
  }
  return curves;
}

std::string table_of(const std::vector<cost_curve>& curves) {
  std::string text = fmt::format("{:<45}", "wake-ups / steal attempts per job, on shards:");
  for (const unsigned shards : shard_counts) text += fmt::format("{:>12}", shards);
  text += "  exponent\n";
  for (const cost_curve& curve : curves) {
    text += fmt::format("{:<45}", curve.workload);
    for (const stealing_cost& cost : curve.points) {
      text += fmt::format(
          "{:>12}", fmt::format("{:.2f} / {:.0f}", cost.wake_ups_per_job, cost.attempts_per_job));
    }
    text += fmt::format("{:>10.2f}\n", curve.exponent());
  }
  return text;
}

}  // namespace pinshard::scenarios
