// The queue of a resource pool, and its two limits.
#include <pinshard/sched/resource_pool.hpp>

#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

#include <chrono>

namespace pinshard::detail {
namespace {

// A task of its own, since others may run while within() starts, and none may run between counting
// the queue and joining it.
task<semaphore::permit> join_queue(semaphore& places, const resource_pool_options& options) {
  if (places.available() == 0 && places.waiting() >= options.max_waiters) {
    co_return error(
        errc::limit_exceeded,
        fmt::format("waiting for {}: the pool has {} in use and its queue of {} is full",
                    options.name, options.max_resources, options.max_waiters));
  }
  co_return co_await places.acquire();
}

}  // namespace

task<semaphore::permit> wait_for_place(semaphore& places, const resource_pool_options& options) {
  if (places.available() != 0) co_return co_await places.acquire();  // needs no timer
  result<semaphore::permit> place =
      co_await within(options.wait_timeout, join_queue(places, options));
  if (place.error() != errc::timed_out) co_return std::move(place);
  const std::chrono::duration<double> waited = options.wait_timeout;
  co_return error(errc::timed_out,
                  fmt::format("waiting for {}: timed out after {:g} s with the pool's {} in use",
                              options.name, waited.count(), options.max_resources));
}

}  // namespace pinshard::detail
