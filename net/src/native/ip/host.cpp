// A host's life, and the opening of connections.
#include "host.hpp"

#include <cerrno>

namespace pinshard::detail::native {

host::host(station& shared, unsigned index, timer_wheel& timers, shard_counters& tally,
           queue_budget& memory, time_point now)
    : station_(&shared),
      index_(index),
      traits_(shared.port->traits()),
      queue_(&shared.port->attach(index), {.port = shared.port.get(), .index = index}),
      tally_(&tally),
      addresses_(shared.addresses),
      out_(*queue_, tally),
      neighbours_(*this, timers),
      tcp_(*this, timers, tally, memory, shared.keys, traits_.mtu, shared.limits),
      passed_(shared.inboxes.size()) {
  tcp_.set_time(now);
  if (index == 0) announce();
}

host::~host() {
  for (const std::vector<frame>& each : passed_) {
    for (const frame& left : each) queue_->release({&left, 1});
  }
  station_->inboxes[index_].close();
  do {
    queue_->release(std::span(received_).first(received_count_));
    received_count_ = station_->inboxes[index_].take(received_);
  } while (received_count_ != 0);
}

bool host::flush() {
  tcp_.flush();
  if (has_passed_) deliver_passed();
  sent_last_turn_ = out_.flush(now());
  return sent_last_turn_ != 0;
}

bool host::at_rest() const noexcept {
  return tcp_.at_rest() && !tcp_.has_output() && out_.empty();
}

std::expected<control_block*, int> host::connect(flow path, const socket_settings& settings,
                                                 socket_user& user) {
  if (!addresses_.is_ours(path.local)) return std::unexpected(EADDRNOTAVAIL);
  if (!addresses_.is_unicast(path.remote) || addresses_.next_hop(path.remote) == 0) {
    return std::unexpected(ENETUNREACH);
  }
  if (tcp_.full()) return std::unexpected(ENOBUFS);
  if (path.local_port == 0) {
    path.local_port = pick_port(path);
    if (path.local_port == 0) return std::unexpected(EADDRNOTAVAIL);
  } else if (!is_free(path)) {
    return std::unexpected(EADDRINUSE);
  }
  return new control_block(tcp_, path, settings, user);
}

bool host::is_free(const flow& path) const {
  const flow_directory& flows = station_->flows;
  return !flows.is_claimed(path.local_port) && tcp_.find(path) == nullptr &&
         !flows.find_stray(path);
}

// The fourth algorithm of RFC 6056. Gives 0 if none is left.
std::uint16_t host::pick_port(flow path) {
  constexpr std::uint32_t choices = 65'536 - first_free_port;
  const std::uint64_t offset = station_->keys.port_offset(path);
  std::uint32_t& tried = ports_tried_[(offset >> 32U) % ports_tried_.size()];
  for (std::uint32_t left = choices; left != 0; --left) {
    path.local_port = static_cast<std::uint16_t>(first_free_port + ((offset + tried++) % choices));
    const bool meets_itself = path.local == path.remote && path.local_port == path.remote_port;
    if (station_->flows.owner_of(path) == index_ && !meets_itself && is_free(path)) {
      return path.local_port;
    }
  }
  return 0;
}

void host::on_opened(const flow& path) {
  if (station_->flows.owner_of(path) != index_) station_->flows.add_stray(path, index_);
}

void host::on_closed(const flow& path) noexcept {
  if (station_->flows.owner_of(path) != index_) station_->flows.remove_stray(path);
}

void host::on_search_ended(ipv4 neighbour, bool found) noexcept {
  if (!found) tally_->add(shard_counter::arp_failures);
  tcp_.on_search_ended([&](ipv4 peer) { return !found && addresses_.next_hop(peer) == neighbour; });
}

}  // namespace pinshard::detail::native
