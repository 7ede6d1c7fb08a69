// Makes the pairs, and weighs them.
#include "confirmation.hpp"

namespace tune {
namespace {

using namespace pinshard;

/// At a fixed rate there is so little noise that a gain of no use to anyone could be certain.
constexpr double min_gain = 1.01;

evidence weigh(std::span<const run_pair> pairs) {
  std::vector<measurement> defaults;
  std::vector<measurement> challenger;
  std::vector<double> throughput_ratios;
  std::vector<double> p99_ratios;
  for (const run_pair& each : pairs) {
    defaults.push_back(each.holder);
    challenger.push_back(each.challenger);
    throughput_ratios.push_back(each.throughput_ratio());
    p99_ratios.push_back(each.p99_ratio());
  }
  return {.defaults = median_of(defaults),
          .challenger = median_of(challenger),
          .throughput_ratio = estimate_median(throughput_ratios),
          .p99_ratio = estimate_median(p99_ratios)};
}

verdict decide(const evidence& shown, const goal& wanted) {
  if (!wanted.admits(shown.defaults)) {
    return shown.p99_ratio.high * min_gain < 1 ? verdict::lower_p99 : verdict::within_noise;
  }
  if (!wanted.admits(shown.challenger)) return verdict::misses_limit;
  return shown.throughput_ratio.low > min_gain ? verdict::faster : verdict::within_noise;
}

}  // namespace

result<confirmation> confirm(const choice& challenger, std::size_t pairs, const goal& wanted,
                             const measurer& measure) {
  confirmation made;
  if (challenger.empty()) return made;
  while (made.pairs.size() < pairs) {
    const auto runs = measure_pair(measure, {}, challenger, made.pairs.size() % 2 == 0);
    if (runs.error() == errc::timed_out) break;
    if (runs.error() == errc::unsupported) return confirmation{.outcome = verdict::broke};
    if (!runs) return runs.error();
    made.pairs.push_back(*runs);
  }
  made.outcome = verdict::too_few_pairs;
  if (made.pairs.size() >= min_samples) {
    made.outcome = decide(made.shown.emplace(weigh(made.pairs)), wanted);
  }
  return made;
}

}  // namespace tune
