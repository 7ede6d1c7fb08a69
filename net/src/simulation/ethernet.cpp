// Joins the native stack's simulated link to the world's clock, faults and partitions.
#include "ethernet.hpp"

#include "../native/transport/native_transport.hpp"
#include "../native/wire/tcp.hpp"

#include <pinshard/sched/shards.hpp>

#include <fmt/core.h>

#include <array>

namespace pinshard::detail::simulation {
namespace {

/// So that a connection passes a place where its numbers wrap, or change their sign, in its first
/// 16 KiB.
constexpr std::array<std::uint32_t, 3> bits_set_in_sequences{0, 0x7fff'c000, 0xffff'c000};
constexpr std::array<std::size_t, 3> pool_sizes{256, 1024, 8192};

/// For the trace. Nothing unless it is TCP.
std::optional<std::string> describe(std::span<const std::byte> frame) {
  using native::segment;
  const auto packet = native::read_ip(frame.subspan(native::ethernet_header_size), true);
  if (!packet || packet->protocol != native::ip_protocol::tcp) return std::nullopt;
  const auto sent = native::read_tcp(*packet, true);
  if (!sent) return std::nullopt;
  const auto flag = [&](std::uint8_t bit, const char* name) { return sent->has(bit) ? name : ""; };
  return fmt::format("  port {} to {}:{}{}{} number {}, ack {}, window {}, {} bytes",
                     sent->path.remote_port, sent->path.local_port, flag(segment::syn, " SYN"),
                     flag(segment::fin, " FIN"), flag(segment::rst, " RST"), sent->number.value,
                     sent->acknowledges.value, sent->window, sent->payload.size());
}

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
                     .delay = faults.max_latency / 2,
                     .reordering = faults.packet_reordering,
                     .lateness = 4 * faults.max_latency});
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
  if (world_->time.traces()) {
    if (const auto text = describe(frame)) world_->time.trace(*text);
  }
  const auto header = native::read_ethernet(frame);
  return !header || header->destination == native::broadcast_mac ||
         world_->lets_pass(header->source.back(), header->destination.back());
}

}  // namespace pinshard::detail::simulation
