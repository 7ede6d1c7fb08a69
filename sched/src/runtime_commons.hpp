// What belongs to a whole runtime and to none of its shards.
#pragma once

#include "blocking_pool.hpp"
#include "runtime_gate.hpp"

#include <memory>

namespace pinshard::detail {

/// For any thread.
struct runtime_commons {
  blocking_pool blocking;
  std::shared_ptr<runtime_gate> gate = std::make_shared<runtime_gate>();
};

}  // namespace pinshard::detail
