// A cache's store in Redis, for processes on any number of machines.
#pragma once

#include "redis_location.hpp"

#include <pinshard/sched/cache_store.hpp>

#include <memory>
#include <string_view>

namespace pinshard::detail {

/// Only in a build with hiredis.
[[nodiscard]] std::shared_ptr<cache_store> make_redis_store(redis_location server,
                                                            std::string_view name);

}  // namespace pinshard::detail
