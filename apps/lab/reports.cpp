// Turns what was counted into JSON.
#include "reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lab {
namespace {

struct wording {
  std::string_view name;
  std::string_view note;
};

wording wording_of(variant kind) {
  constexpr std::array<wording, variants.size()> all{{
      {"naive", "Every caller that misses computes the value for itself."},
      {"lock_only", "Callers take turns, but without a second look each still computes."},
      {"singleflight", "One caller computes. The others share its value, or take the stale one."},
  }};
  return all[static_cast<std::size_t>(kind)];
}

double in_ms(duration span) {
  return static_cast<double>(span / 1us) / 1000;
}

/// By nearest rank.
duration p99_of(std::vector<duration> spans) {
  if (spans.empty()) return {};
  const auto rank = spans.begin() + (((std::ssize(spans) * 99) + 99) / 100) - 1;
  std::ranges::nth_element(spans, rank);
  return *rank;
}

json outcomes(const burst_counts& counts) {
  return {{"origin_computations", counts.callers_of(value_source::origin)},
          {"cache_hits", counts.callers_of(value_source::fresh)},
          {"coalesced_waiters", counts.callers_of(value_source::coalesced)},
          {"served_stale", counts.callers_of(value_source::stale)}};
}

json ttl_fields(const cache_options& ttls) {
  return {{"ttl_base_ms", ttls.ttl / 1ms}, {"jitter_pct", std::lround(ttls.jitter * 100)}};
}

}  // namespace

std::string in_hex(digest value) {
  return fmt::format("{:08x}", value);
}

json burst_report(variant kind, const order& wanted, const burst_story& story,
                  const cache_options& ttls) {
  std::vector<duration> waits;
  std::vector<unsigned> by_shard(shard_count());
  unsigned steals = 0;
  digest value = story.callers.front().value;
  for (const caller_story& caller : story.callers) {
    waits.push_back(caller.served - story.began);
    steals += caller.moves;
    if (caller.stays.empty()) continue;
    ++by_shard[caller.stays.back().shard];
    value = caller.value;
  }

  json report{{"variant", wording_of(kind).name},
              {"key", wanted.key},
              {"concurrency", wanted.concurrency},
              {"cost_rounds", wanted.cost},
              {"delay_ms", wanted.delay / 1ms}};
  report.update(outcomes(story.counts));
  report.update({{"stampede_depth", story.counts.depth},
                 {"wall_ms", in_ms(story.counts.wall_time)},
                 {"p99_wait_ms", in_ms(p99_of(waits))},
                 {"max_wait_ms", in_ms(std::ranges::max(waits))},
                 {"value_digest", in_hex(value)},
                 {"by_shard", by_shard},
                 {"steals", steals}});
  report.update(ttl_fields(ttls));
  report["note"] = wording_of(kind).note;
  return report;
}

json timeline(const burst_story& story) {
  json callers = json::array();
  for (const caller_story& caller : story.callers) {
    json spans = json::array();
    for (const stay& each : caller.stays) {
      spans.push_back({{"what", each.computing ? "compute" : "delay"},
                       {"shard", each.shard},
                       {"from_ms", in_ms(each.from - story.began)},
                       {"to_ms", in_ms(each.to - story.began)}});
    }
    callers.push_back({{"source", name_of(caller.source)},
                       {"shard", caller.first_shard},
                       {"wait_ms", in_ms(caller.served - story.began)},
                       {"spans", std::move(spans)}});
  }
  return callers;
}

json cache_state(const std::vector<cache_listing<std::string, digest>>& entries,
                 const std::vector<std::string>& loading, const cache_options& ttls) {
  // Appended as to a vector, since the object would otherwise search for each key in turn.
  json::object_t by_key;
  for (const auto& [key, value, life] : entries) {
    by_key.emplace_back(key, json{{"age_ms", in_ms(life.age)},
                                  {"soft_ttl_ms", life.soft_ttl / 1ms},
                                  {"hard_ttl_ms", life.hard_ttl / 1ms},
                                  {"jitter_ms", (life.hard_ttl / 1ms) - (ttls.ttl / 1ms)},
                                  {"soft_expired", life.soft_expired()},
                                  {"hard_expired", life.hard_expired()},
                                  {"value_digest", in_hex(*value)}});
  }
  json state = ttl_fields(ttls);
  state["soft_fraction"] = ttls.soft_fraction;
  state["inflight_keys"] = loading;
  state["entries"] = std::move(by_key);
  return state;
}

json summary(const ledger& total) {
  json by_variant;
  for (const variant kind : variants) {
    const burst_counts& counts = total.bursts[static_cast<std::size_t>(kind)];
    const auto runs = static_cast<duration::rep>(counts.runs);
    json& row = by_variant[wording_of(kind).name] = {{"runs", runs}};
    row.update(outcomes(counts));
    row["max_stampede_depth"] = counts.depth;
    row["avg_wall_ms"] = in_ms(counts.wall_time / std::max<duration::rep>(runs, 1));
    row["p99_wall_ms"] = in_ms(p99_of({counts.wall_times.begin(), counts.wall_times.end()}));
  }
  return {{"variants", std::move(by_variant)}, {"origin_total_computations", total.computations}};
}

}  // namespace lab
