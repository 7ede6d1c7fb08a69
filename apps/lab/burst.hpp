// Many callers that want one key at once, and three ways to serve them.
#pragma once

#include "origin.hpp"

#include <pinshard/sched/cache.hpp>

#include <string>
#include <vector>

namespace lab {

using digest_cache = cache<std::string, digest>;

struct caller_story {
  value_source source = value_source::origin;
  digest value = 0;
  unsigned first_shard = 0;
  unsigned moves = 0;  // from one shard to another, each of them a steal
  time_point served{};
  std::vector<stay> stays{};
};

struct burst_story {
  time_point began;
  burst_counts counts;
  std::vector<caller_story> callers;
};

/// Starts every caller as a job on this shard. Only stealing takes them elsewhere.
task<burst_story> run_burst(variant kind, order wanted, digest_cache values,
                            sharded<ledger> ledgers);

/// One caller by itself, which is what a real server's handler would be.
task<fetched<digest>> fetch_item(bool coalesce, order wanted, digest_cache values,
                                 sharded<ledger> ledgers);

}  // namespace lab
