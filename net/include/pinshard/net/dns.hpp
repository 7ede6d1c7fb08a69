// Finds the addresses of a host by its name, without blocking a shard.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/detail/shard_local.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace pinshard {

namespace detail {
class name_cache;
}

namespace dns {

struct options {
  /// Asked in this order. Port 0 means 53. By default --name-servers, or else /etc/resolv.conf's.
  std::vector<address> name_servers{};
  /// How long a server gets to answer at first: 1 ms to 1 minute. It doubles with each round.
  duration timeout = 2s;
  /// How many rounds of the servers are made: 1 to 10.
  unsigned attempts = 3;
  /// While this many different names are being looked up, another is errc::limit_exceeded.
  std::size_t max_pending = 256;
  /// How many names are remembered, each for its time to live. With 0, none is.
  std::size_t max_cached = 1024;
  /// A longer time to live is cut to this.
  duration max_ttl = 1h;
};

/// All the addresses of `host`, of which there is at least one, with `port` filled in. IPv6 comes
/// first. /etc/hosts is read before any server is asked, and an IP address stands for itself.
///
/// A name that has no address is errc::name_not_found. Servers that stay silent give
/// errc::timed_out, and those that refuse give errc::failed. Cancellation ends the wait at once.
/// The lookup itself, which all who ask this shard for the name share, goes on.
task<std::vector<address>> lookup(std::string host, std::uint16_t port = 0);

/// Sets what lookup() and connecting by name use from now on, on every shard, and empties their
/// caches. If it is cancelled, some shards may keep their old options.
task<> configure(options settings);

/// Has options and a cache of its own. It belongs to the first shard that uses it, and must be
/// destroyed there. A lookup that is under way outlives it safely.
class resolver : detail::shard_local {
 public:
  /// Options that are out of range fail each lookup.
  explicit resolver(options settings = {});
  resolver(resolver&&) noexcept = default;
  resolver& operator=(resolver&&) noexcept = default;
  ~resolver() = default;

  /// As dns::lookup().
  task<std::vector<address>> lookup(std::string host, std::uint16_t port = 0);

 private:
  std::shared_ptr<detail::name_cache> names_;
};

}  // namespace dns

template <>
inline constexpr bool enable_sendable<dns::options> = true;

}  // namespace pinshard
