// The stores that let the caches of several processes share their values and their loads.
#pragma once

#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/cache_store.hpp>

#include <memory>
#include <string_view>

namespace pinshard {

/// Gives a store for cache_options::store. `location` is one of
///
///     file:DIR
///     redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
///
/// Caches with the same location and the same `name` share their entries, and no others see or
/// clear them. A name has 1 to 64 lower-case letters, digits, '-' and '_'.
///
/// This only reads the text, so any thread may call it. The folder is made, or the server reached,
/// at the first use, and trouble with either goes to the log.
result<std::shared_ptr<cache_store>> open_cache_store(std::string_view location,
                                                      std::string_view name);

}  // namespace pinshard
