// Checks each frame that arrives, and takes it to its connection, on this shard or another.
#include "../wire/tcp.hpp"
#include "host.hpp"

#include <cerrno>

namespace pinshard::detail::native {
namespace {

// Anything shorter is copied: that is quicker than a loan, and a buffer which a task keeps then
// never wastes more than three quarters of a packet's memory.
constexpr std::size_t shortest_loan = 512;

// A turn takes one burst, so that its replies leave while the peer still has others to read. But a
// turn of many tasks must take in as much as it sends, or it would starve its own input.
constexpr std::size_t sends_of_a_long_turn = 128;
constexpr std::size_t bursts_after_a_long_turn = 4;

constexpr std::size_t connections_that_stay_cached = 256;

}  // namespace

bool host::has_input() noexcept {
  if (received_count_ != 0) return true;
  // The two sources take turns to go first, so that neither can shut the other out.
  frame_inbox& inbox = station_->inboxes[index_];
  inbox_first_ = !inbox_first_;
  if (inbox_first_) received_count_ = inbox.take(received_);
  if (received_count_ != 0) return true;
  received_count_ = queue_->receive(received_);
  tally_->add(shard_counter::packets_received, received_count_);
  if (received_count_ == 0 && !inbox_first_) received_count_ = inbox.take(received_);
  return received_count_ != 0;
}

bool host::poll(time_point now) {
  tcp_.set_time(now);
  const bool long_turn = sent_last_turn_ >= sends_of_a_long_turn;
  std::size_t bursts = 0;
  for (; bursts != (long_turn ? bursts_after_a_long_turn : 1) && has_input(); ++bursts) {
    take_burst();
  }
  return bursts != 0;
}

void host::take_burst() {
  const std::span<frame> burst = std::span(received_).first(std::exchange(received_count_, 0));
  if (tcp_.connections() > connections_that_stay_cached) prefetch_connections(burst);
  std::size_t spent = 0;
  for (frame& each : burst) {
    take(each);
    if (current_.held == nullptr) continue;
    if (&each != &burst[spent]) burst[spent] = each;
    ++spent;
  }
  queue_->release(burst.first(spent));
}

void host::prefetch_connections(std::span<const frame> burst) const noexcept {
  std::array<flow, burst_size> coming;
  std::ranges::transform(burst, coming.begin(),
                         [](const frame& each) { return guess_flow(each.bytes()); });
  tcp_.expect(std::span(coming).first(burst.size()));
}

void host::take(frame& arrived) {
  current_.held = &arrived;
  if (const reading<void> taken = take_by_type(arrived); !taken) tally_->add(taken.error());
}

reading<void> host::take_by_type(const frame& arrived) {
  if (arrived.size < ethernet_header_size) return std::unexpected(shard_counter::malformed_packets);
  const ethernet_view header{arrived.data};
  current_.sender = header.source();
  const bytes_view body = arrived.bytes().subspan(ethernet_header_size);
  const bool for_us = header.destination() == traits_.mac;
  if (header.type() == ether_type::ip && for_us) [[likely]] {
    return take_ip(body, arrived.checksums_offloaded);
  }
  if (header.type() == ether_type::arp && (for_us || header.destination() == broadcast_mac)) {
    return take_arp(body);
  }
  return std::unexpected(header.type() == ether_type::ipv6 ? shard_counter::ipv6_packets
                                                           : shard_counter::unwanted_packets);
}

// Each shard has a cache of its own, so all get a copy. The one that received it answers.
reading<void> host::take_arp(bytes_view body) {
  const reading<arp_message> message = read_arp(body);
  if (!message) return std::unexpected(message.error());
  const bool is_group = (message->sender_mac[0] & 1U) != 0;
  if (is_group || message->sender_mac == traits_.mac) {
    return std::unexpected(shard_counter::unwanted_packets);
  }

  const bool for_us = addresses_.is_ours(message->target);
  const bool first_stop = !current_.held->at_last_stop;
  if (addresses_.contains(message->sender) && !addresses_.is_ours(message->sender)) {
    neighbours_.learn(message->sender, message->sender_mac, for_us);
    if (first_stop && (for_us || message->sender == message->target)) pass_copies_to_all();
  }
  if (first_stop && for_us && message->is_request) {
    send_arp(message->sender_mac, {.sender_mac = traits_.mac,
                                   .sender = message->target,
                                   .target_mac = message->sender_mac,
                                   .target = message->sender});
  }
  return {};
}

reading<void> host::take_ip(bytes_view body, bool checksums_offloaded) {
  const reading<ip_packet> packet = read_ip(body, checksums_offloaded);
  if (!packet) return std::unexpected(packet.error());
  const auto is_welcome = [&] {
    return addresses_.is_ours(packet->destination) && addresses_.is_unicast(packet->source);
  };
  if (packet->protocol == ip_protocol::icmp && is_welcome()) return take_icmp(*packet);
  if (packet->protocol != ip_protocol::tcp) return std::unexpected(shard_counter::unwanted_packets);

  const reading<segment> arrived = read_tcp(*packet, checksums_offloaded);
  if (!arrived) return std::unexpected(arrived.error());
  // To have a connection is to have passed the checks below.
  if (tcp_.take(*arrived)) [[likely]] {
    return {};
  }
  if (!is_welcome() || addresses_.next_hop(packet->source) == 0) {
    return std::unexpected(shard_counter::unwanted_packets);
  }
  if (!pass_on(arrived->path)) tcp_.take_unclaimed(*arrived);
  return {};
}

reading<void> host::take_icmp(const ip_packet& packet) {
  const reading<icmp_message> message = read_icmp(packet.payload);
  if (!message) return std::unexpected(message.error());
  if (const auto* request = std::get_if<echo_request>(&*message)) {
    send_echo_reply(packet, *request);
  } else {
    take_failure(std::get<delivery_failure>(*message));
  }
  return {};
}

void host::take_failure(const delivery_failure& report) {
  control_block* found = tcp_.find(report.path);
  if (found == nullptr) {
    pass_on(report.path);
  } else if (report.cause == EMSGSIZE) {
    found->on_too_large(report.number, report.mtu);
  } else {
    found->on_undeliverable(report.number, report.cause);
  }
}

/// For a frame of no connection here. It goes to its flow's owner, and from there to the home of a
/// stray or a listener. False if this is its last stop.
bool host::pass_on(const flow& path) {
  frame& held = *current_.held;
  unsigned next = station_->flows.owner_of(path);
  if (held.at_last_stop) {
    // If the port was spread while it was on its way here, its owner may have opened the flow
    // since.
    if (next == index_ || !station_->flows.is_spread(path.local_port)) return false;
    held.at_last_stop = false;
  } else if (next == index_) {
    next = station_->flows.home_of(path, index_);
    if (next == index_) return false;
    held.at_last_stop = true;
  }
  passed_[next].push_back(held);
  has_passed_ = true;
  current_.held = nullptr;
  tally_->add(shard_counter::packets_forwarded);
  return true;
}

void host::pass_copies_to_all() {
  constexpr std::size_t shortest_frame = 60;  // holds any ARP message, however it was padded
  const bytes_view whole = current_.held->bytes();
  const bytes_view original = whole.first(std::min(whole.size(), shortest_frame));
  for (unsigned other = 0; other != passed_.size(); ++other) {
    if (other == index_ || !out_.has_room()) continue;
    frame copy = out_.take_next(std::ranges::copy(original, out_.next()).out, false);
    copy.at_last_stop = true;
    passed_[other].push_back(copy);
    has_passed_ = true;
  }
}

void host::deliver_passed() {
  has_passed_ = false;
  for (unsigned shard = 0; shard != passed_.size(); ++shard) {
    std::vector<frame>& frames = passed_[shard];
    if (frames.empty()) continue;
    // A shard that is stuck must not hold all of another's pool.
    const std::size_t taken = station_->inboxes[shard].put(frames, traits_.packets_per_queue / 4);
    for (const frame& refused : std::span(frames).subspan(taken)) {
      queue_->release({&refused, 1});
      tally_->add(shard_counter::forwarding_drops);
    }
    frames.clear();
  }
}

buffer host::keep(bytes_view part) {
  buffer lent = part.size() >= shortest_loan ? queue_->lend(*current_.held, part) : buffer();
  if (lent.empty()) return buffer(part);
  current_.held = nullptr;
  tally_->add(shard_counter::packets_lent);
  return lent;
}

}  // namespace pinshard::detail::native
