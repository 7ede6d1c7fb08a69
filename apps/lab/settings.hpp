// What the lab's flags set.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>
#include <pinshard/sched/cache_options.hpp>

#include <string>
#include <vector>

namespace lab {

using namespace pinshard;

struct settings {
  cache_options cache{.ttl = 4s, .jitter = 0.25, .soft_fraction = 0.6, .wait_for_refresh = true};
  /// "memory", "file" or "redis". The rest of --store may hold a password.
  std::string store_kind = "memory";
  unsigned max_concurrency = 128;
  unsigned max_cost = 400;
  std::vector<address> peers;
};

/// Flags that fill in `given`.
flag_set flags_for(settings& given);

}  // namespace lab
