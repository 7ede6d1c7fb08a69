// Plugs the calling runtime into a simulated link.
#include "simulated_stack.hpp"

#include "../../net/src/native/transport/native_transport.hpp"

#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/time.hpp>

namespace pinshard::test {

task<> start_native_stack(simulated_stack wanted) {
  const auto link = detail::native::simulated_link::make(1, [] { return now(); });
  co_await start_native_stack(*link, native_ip, wanted).or_fail();
  co_await add_native_address(second_native_ip).or_fail();
}

task<> start_native_stack(detail::native::simulated_link& link, const address& ip,
                          simulated_stack wanted) {
  link.set_faults(wanted.faults);
  auto port = link.plug_in({.queues = shard_count(),
                            .packets_per_queue = wanted.packets_per_shard,
                            .has_rss = wanted.has_rss});
  return detail::native::start_on(std::move(port), {.ip = ip}, detail::native::secret_key{1, 2});
}

}  // namespace pinshard::test
