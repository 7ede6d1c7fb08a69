// Runs a test's shards on the native stack, over a simulated link.
#pragma once

#include "../../net/src/native/simulated_link.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/sched/task.hpp>

namespace pinshard::test {

inline const address native_ip = address::ipv4({192, 0, 2, 1}, 0);
inline const address second_native_ip = address::ipv4({192, 0, 2, 2}, 0);

struct simulated_stack {
  detail::native::link_faults faults{};
  bool has_rss = true;
  std::size_t packets_per_shard = 16'384;
};

/// The stack has both addresses, and what it sends to itself crosses the link.
task<> start_native_stack(simulated_stack wanted = {});
/// For a link that several runtimes share.
task<> start_native_stack(detail::native::simulated_link& link, const address& ip,
                          simulated_stack wanted);

}  // namespace pinshard::test
