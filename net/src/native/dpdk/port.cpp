// Configures, starts and closes a DPDK port.
#include "port.hpp"

#include "messages.hpp"

#include <pinshard/net/log.hpp>

#include <rte_devargs.h>

#include <bit>
#include <cstring>

namespace pinshard::detail::native::dpdk {
namespace {

/// Makes a call that gives a negative errno when it fails, and gives an error with DPDK's reason.
template <class Call>
result<> attempt(const device_traits& traits, std::string_view what, Call call) {
  const complaints heard;
  const int outcome = call();
  if (outcome >= 0) return {};
  return error(errc::failed, fmt::format("{} cannot {} ({}): see the driver's page at "
                                         "https://doc.dpdk.org/guides/nics",
                                         traits.name, what, heard.cause(-outcome)));
}

mac_address address_of(std::uint16_t id, const rte_eth_dev_info& info) noexcept {
  rte_ether_addr found{};
  rte_eth_macaddr_get(id, &found);
  auto mac = std::bit_cast<mac_address>(found);
  // A tap's address is that of the kernel's end, so ours needs another. One that stands in for a
  // real interface gets only the frames for that interface's.
  const rte_devargs* given = rte_dev_devargs(info.device);
  if (is_tap(info) && (given == nullptr || std::strstr(given->args, "remote=") == nullptr)) {
    mac.front() |= RTE_ETHER_LOCAL_ADMIN_ADDR;
    mac.back() ^= 1U;
  }
  return mac;
}

}  // namespace

port::~port() {
  const complaints ignored;
  if (relay_) relay_->stop();
  log_losses();
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

/// These never reach the stack, or have left it, so its counters do not show them.
void port::log_losses() const {
  rte_eth_stats counted{};
  if (queues_.empty() || rte_eth_stats_get(id_, &counted) != 0) counted = {};
  std::uint64_t unsent = counted.oerrors;
  for (const queue& each : queues_) unsent += each.unsent();
  if (counted.imissed + counted.ierrors + unsent == 0) return;
  log_info("{} lost packets: {} for want of room, {} as faulty, and {} that it could not send",
           traits_.name, counted.imissed, counted.ierrors, unsent);
}

result<> port::start(const port_settings& settings) {
  rte_eth_dev_info info{};
  traits_.name = "DPDK's port";
  result<> step =
      attempt(traits_, "describe itself", [&] { return rte_eth_dev_info_get(id_, &info); });
  if (!step) return step;
  traits_.name = fmt::format("DPDK's {}", info.driver_name);

  result<port_plan> plan = plan_port(info, settings);
  if (!plan) return plan.error();
  step = configure(*plan, settings);
  while (step && queues_.size() != settings.queues) step = add_queue(*plan);
  if (step && relay_) step = relay_->prepare();
  if (step) step = attempt(traits_, "start", [&] { return rte_eth_dev_start(id_); });
  if (step && relay_) step = relay_->start();
  if (!step) return step;

  if (plan->uses_rss()) spread_flows();
  traits_.mac = address_of(id_, info);
  traits_.mtu = settings.mtu;
  traits_.packets_per_queue = settings.packets_per_queue;
  traits_.fills_checksums = plan->fills_checksums();
  return {};
}

result<> port::configure(port_plan& plan, const port_settings& settings) {
  const auto count = static_cast<std::uint16_t>(settings.queues);
  const auto apply = [&] { return rte_eth_dev_configure(id_, count, count, &plan.configuration); };
  result<> step = attempt(traits_, "be configured", apply);
  if (!step && plan.uses_rss()) {
    // Some take no key but their own. The stack then finds each frame's shard itself.
    plan.configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_NONE;
    plan.configuration.rx_adv_conf.rss_conf = {};
    step = attempt(traits_, "be configured", apply);
    if (step) log_warning("{} refuses RSS: shards will pass frames to each other", traits_.name);
  }
  if (!step || settings.mtu == RTE_ETHER_MTU) return step;
  // Drivers that stand on a kernel interface change its MTU only when asked in this way.
  return attempt(traits_, "set its MTU", [&] {
    const int outcome = rte_eth_dev_set_mtu(id_, settings.mtu);
    return outcome == -ENOTSUP ? 0 : outcome;
  });
}

result<> port::add_queue(const port_plan& plan) {
  const complaints ignored;
  const int node = rte_eth_dev_socket_id(id_);
  packet_pool::owner pool = packet_pool::create(plan.pool, node);
  if (!pool) {
    return error(
        errc::failed,
        fmt::format("DPDK has too little memory for {} packets on each shard: give it more "
                    "(-m, or huge pages), or use fewer packets",
                    plan.pool.packets));
  }
  const auto index = static_cast<std::uint16_t>(queues_.size());
  const queue& added = queues_.emplace_back(
      queue::place{.port = id_, .index = index, .gates = relay_ ? &relay_->gates() : nullptr}, plan,
      std::move(pool));
  return attempt(traits_, "set up a queue", [&] {
    const auto socket = static_cast<unsigned>(node);
    const int outcome =
        rte_eth_rx_queue_setup(id_, index, plan.receive_ring, socket, nullptr, added.mempool());
    return outcome < 0 ? outcome
                       : rte_eth_tx_queue_setup(id_, index, plan.send_ring, socket, nullptr);
  });
}

/// After the start, which resets the table in some drivers and settles its size in others.
void port::spread_flows() {
  const complaints ignored;
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(id_, &info) == 0 && std::has_single_bit(info.reta_size)) {
    constexpr unsigned group_size = RTE_ETH_RETA_GROUP_SIZE;
    std::vector<rte_eth_rss_reta_entry64> groups((info.reta_size + group_size - 1) / group_size);
    for (unsigned i = 0; i != info.reta_size; ++i) {
      groups[i / group_size].mask |= std::uint64_t{1} << (i % group_size);
      groups[i / group_size].reta[i % group_size] = static_cast<std::uint16_t>(i % queues_.size());
    }
    if (rte_eth_dev_rss_reta_update(id_, groups.data(), info.reta_size) == 0) {
      traits_.rss_table_size = info.reta_size;
      return;
    }
  }
  log_warning("{} keeps its own RSS table: shards may pass frames to each other", traits_.name);
}

device_queue& port::attach(unsigned index) {
  queues_.at(index).attach();
  return queues_[index];
}

}  // namespace pinshard::detail::native::dpdk
