// Gets one key's value at its home: from the store if that has it, and otherwise from the loader.
#pragma once

#include "cache_core.hpp"
#include "entry_table.hpp"
#include "flight.hpp"

namespace pinshard::detail {

struct load_context {
  const cache_core& core;
  entry_table& entries;
  cache_stats& stats;
  flight& own;  ///< The flight whose work this is.
  erased_loader loader;
  ticket caller;
};

/// Also keeps the entry, unless the flight was detached. Only the loader's failure is a failure:
/// without its store, a cache loads as if it had none.
task<cache_entry> run_load(load_context context);

}  // namespace pinshard::detail
