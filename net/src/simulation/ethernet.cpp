// Joins the native stack's simulated link to the world's clock, faults and partitions.
#include "ethernet.hpp"

#include "../native/transport/native_transport.hpp"
#include "../native/wire/ethernet.hpp"

#include <pinshard/sched/shards.hpp>

#include <array>

namespace pinshard::detail::simulation {
namespace {

/// So that a connection passes a place where its numbers wrap, or change their sign, in its first
/// 16 KiB.
constexpr std::array<std::uint32_t, 3> bits_set_in_sequences{0, 0x7fff'c000, 0xffff'c000};
constexpr std::array<std::size_t, 3> pool_sizes{256, 1024, 8192};

}  // namespace

ethernet::ethernet(world& around)
    : world_(&around), link_(native::simulated_link::make(around.lots.bits(), [&around] {
        return around.time.now();
      })) {
  link_->set_filter([this](std::span<const std::byte> frame) { return lets_pass(frame); });
}

void ethernet::follow_faults() {
  const sim::faults& faults = world_->faults;
  link_->set_faults({.loss = faults.packet_loss,
                     .duplication = faults.packet_duplication,
                     .corruption = faults.packet_corruption,
                     .delay = faults.latency / 2,
                     .reordering = faults.packet_reordering,
                     .lateness = 4 * faults.latency});
}

task<> ethernet::plug_in(unsigned host) {
  dice& lots = world_->lots;
  auto port = link_->plug_in({.queues = shard_count(),
                              .packets_per_queue = pool_sizes[lots.between(0, 2)],
                              .has_rss = lots.chance(0.5),
                              .number = static_cast<std::uint8_t>(host)});
  const native::secret_key key{lots.bits(), lots.bits()};
  return native::start_on(std::move(port), {.ip = sim::address_of(host)},
                          {key, bits_set_in_sequences[lots.between(0, 2)]});
}

bool ethernet::lets_pass(std::span<const std::byte> frame) {
  world_->time.record("sends a frame", 0,
                      {reinterpret_cast<const char*>(frame.data()), frame.size()});
  const auto header = native::read_ethernet(frame);
  return !header || header->destination == native::broadcast_mac ||
         world_->lets_pass(header->source.back(), header->destination.back());
}

}  // namespace pinshard::detail::simulation
