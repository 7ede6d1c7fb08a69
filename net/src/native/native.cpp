// The native stack's public face: checks its options, and starts it.
#include <pinshard/net/native.hpp>

#include "../text.hpp"
#include "dpdk/open.hpp"
#include "transport/addresses.hpp"
#include "transport/native_transport.hpp"

#include <pinshard/net/units.hpp>
#include <pinshard/reactor/detail/check_range.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <fmt/core.h>
#include <sys/random.h>

#include <cerrno>

namespace pinshard {
namespace {

using detail::native::host_of;
using detail::native::native_transport;

constexpr unsigned longest_prefix = 31;

error not_a_host(const address& given, const native_network& network) {
  return {errc::invalid_argument, fmt::format("{} is not a host of the subnet {}/{}", given.host(),
                                              network.ip.host(), network.prefix)};
}

error check(const native_network& network) {
  if (error wrong = detail::check_range("the prefix", network.prefix, 1, longest_prefix)) {
    return wrong;
  }
  if (!network.has_host(network.ip)) return not_a_host(network.ip, network);
  if (network.gateway && !network.has_host(*network.gateway)) {
    return not_a_host(*network.gateway, network).during("the gateway");
  }
  if (network.gateway == network.ip) {
    return {errc::invalid_argument, "the gateway is our own address"};
  }
  return {};
}

error check(const dpdk_options& options) {
  if (error wrong = check(options.network)) return wrong;
  if (error wrong = detail::check_range("the MTU", options.mtu, dpdk_options::min_mtu,
                                        dpdk_options::max_mtu)) {
    return wrong;
  }
  return detail::check_range("the number of packets", options.packets_per_shard,
                             dpdk_options::min_packets, dpdk_options::max_packets);
}

}  // namespace

result<native_network> native_network::parse(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto ip = address::parse(std::string(text.substr(0, slash)) + ":0");
  const auto bits = parse_integer(text.substr(std::min(slash + 1, text.size())), 1, longest_prefix);
  if (!ip || !bits || ip->family() != address_family::ipv4) {
    return error(errc::invalid_argument,
                 detail::in_quotes(text) +
                     " is not an IPv4 address with a prefix from 1 to 31, such as 192.0.2.2/24");
  }
  native_network parsed{.ip = *ip, .prefix = static_cast<unsigned>(*bits)};
  if (error wrong = check(parsed)) return wrong;
  return parsed;
}

bool native_network::has_host(const address& other) const noexcept {
  if (prefix < 1 || prefix > longest_prefix) return false;
  const detail::native::subnet own(host_of(ip), prefix, 0);
  return own.contains(host_of(other)) && own.is_unicast(host_of(other));
}

task<> start_dpdk(dpdk_options options) {
  if (error wrong = check(options)) co_await fail(wrong);
  if (native_transport::local().running()) {
    co_await fail(error(errc::invalid_argument, "the native stack is running already"));
  }
  // Not the shard's random numbers, which can be predicted.
  detail::native::secret_key key{};
  if (getrandom(key.data(), sizeof key, 0) != sizeof key) {
    co_await fail(error::from_errno(errno, "drawing the native stack's secret"));
  }
  const detail::native::dpdk::port_settings wanted{.queues = shard_count(),
                                                   .mtu = static_cast<std::uint16_t>(options.mtu),
                                                   .packets_per_queue = options.packets_per_shard};
  auto port = co_await detail::native::dpdk::open(options.arguments, wanted).or_fail();
  options.network.ip = options.network.ip.with_port(0);
  co_await detail::native::start_on(std::move(port), options.network, key, options.limits)
      .or_fail();
}

std::optional<native_network> running_native_network() {
  const native_transport& mine = native_transport::local();
  if (!mine.running()) return std::nullopt;
  return mine.shared().network;
}

task<> add_native_address(address host) {
  const native_transport& mine = native_transport::local();
  if (!mine.running()) co_await fail(error(errc::unsupported, "the native stack is not running"));
  const native_network& network = mine.shared().network;
  if (!network.has_host(host)) co_await fail(not_a_host(host, network));
  co_await shielded(on_every_shard([added = host_of(host)] {
    native_transport::local().stack().addresses().add(added);
  })).or_fail();
}

}  // namespace pinshard
