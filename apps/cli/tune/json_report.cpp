// The findings as one JSON object.
#include "reports.hpp"

#include "../common/report.hpp"

#include <nlohmann/json.hpp>

namespace tune {
namespace {

using json = nlohmann::ordered_json;

const char* name_of(verdict outcome) {
  switch (outcome) {
    case verdict::faster:
      return "faster";
    case verdict::lower_p99:
      return "lower_p99";
    case verdict::misses_limit:
      return "misses_limit";
    case verdict::too_few_pairs:
      return "too_few_pairs";
    case verdict::broke:
      return "broke";
    case verdict::within_noise:
      break;
  }
  return "within_noise";
}

json figures_of(const measurement& run) {
  return {{"requests_per_second", run.requests_per_second},
          {"p99_us", static_cast<double>(run.p99.count()) / 1e3}};
}

json figures_of(const estimate& ratio) {
  return {{"median", ratio.median}, {"low", ratio.low}, {"high", ratio.high}};
}

}  // namespace

std::string as_json(const request& wanted, const findings& found) {
  const std::optional<evidence>& shown = found.confirmed.shown;
  json report{{"verdict", name_of(found.confirmed.outcome)},
              {"settings", found.settings()},
              {"expected", figures_of(found.expected())},
              {"defaults", figures_of(found.defaults)},
              {"best_found", found.searched.best},
              {"pairs", found.confirmed.pairs.size()},
              {"throughput_ratio", shown ? figures_of(shown->throughput_ratio) : json()},
              {"p99_ratio", shown ? figures_of(shown->p99_ratio) : json()},
              {"untried", found.searched.untried},
              {"ruled_out", found.failures},
              {"server_cpus", wanted.cpus.server},
              {"load_cpus", wanted.cpus.load},
              {"seconds", cli::seconds_in(found.elapsed)},
              {"runs", json::array()}};
  for (const auto& [tried, figures] : found.runs) {
    report["runs"].emplace_back(figures_of(figures))["settings"] = tried;
  }
  return report.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace tune
