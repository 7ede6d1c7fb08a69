// Waits for the whole of a lookup.
#include <pinshard/net/dns.hpp>

#include "name_cache.hpp"

#include <pinshard/sched/shards.hpp>

namespace pinshard::dns {
namespace {

task<std::vector<address>> look_up_in(std::shared_ptr<detail::name_cache> names, std::string host,
                                      std::uint16_t port) {
  const auto asked = co_await names->find(host).or_fail();
  while (!asked->done()) co_await asked->next_change().or_fail();
  if (asked->found().empty()) co_return asked->failure();
  std::vector<address> all;
  for (const auto wanted : {address_family::ipv6, address_family::ipv4}) {
    for (const address& each : asked->found()) {
      if (each.family() == wanted) all.push_back(each.with_port(port));
    }
  }
  co_return all;
}

}  // namespace

task<std::vector<address>> lookup(std::string host, std::uint16_t port) {
  co_return co_await look_up_in(detail::name_cache::of_this_shard(), std::move(host), port);
}

task<> configure(options settings) {
  co_await detail::check(settings).or_fail();
  co_await on_every_shard([&settings] {
    detail::name_cache::of_this_shard() = std::make_shared<detail::name_cache>(settings);
  }).or_fail();
}

resolver::resolver(options settings)
    : names_(std::make_shared<detail::name_cache>(std::move(settings))) {}

task<std::vector<address>> resolver::lookup(std::string host, std::uint16_t port) {
  detail::require(names_ != nullptr, "a dns::resolver was used after it was moved from");
  return look_up_in(names_, std::move(host), port);
}

}  // namespace pinshard::dns
