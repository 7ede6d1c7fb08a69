// Taking turns at the store, and naming leases.
#include "store_guard.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <fmt/core.h>

namespace pinshard::detail {
namespace {

/// Not from the shard's generator: processes that were given the same seed must still differ.
std::string unique_prefix() {
  return fmt::format("{:016x}{:016x}", os().unique_bits(), os().unique_bits());
}

}  // namespace

store_guard::store_guard(const cache_options& options)
    : options_(&options), health_(options), token_prefix_(unique_prefix()) {}

std::string store_guard::new_token() {
  return fmt::format("{}-{}", token_prefix_, ++tokens_);
}

task<> store_guard::take_turn(const turns& queue) {
  if (queue.try_send(true)) co_return;
  const store_health::moment queued = health_.present();
  co_await queue.send(true).or_fail();
  // Or a store that hangs would cost a timeout for each few calls in the queue.
  if (health_.failing_since(queued)) {
    (void)queue.try_receive();
    co_await fail(store_left_alone());
  }
}

}  // namespace pinshard::detail
