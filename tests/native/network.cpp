// Builds frames and machines, and gives them their turns.
#include "network.hpp"

#include "native/wire/checksum.hpp"
#include "native/wire/tcp.hpp"

#include <string>

namespace pinshard::detail::native::test {
namespace {

class switched_queue final : public device_queue {
 public:
  switched_queue(device_queue& real, const device_switches& switches)
      : real_(&real), switches_(&switches) {}

  std::size_t receive(std::span<frame> into) noexcept override { return real_->receive(into); }
  std::size_t allocate(std::span<frame> into) noexcept override {
    return switches_->dry ? 0 : real_->allocate(into);
  }
  std::size_t send(std::span<const frame> ready) noexcept override {
    // Less than a burst, so that some frames have to wait.
    return switches_->full ? 0 : real_->send(ready.first(std::min(ready.size(), std::size_t{24})));
  }
  void release(std::span<const frame> spent) noexcept override { real_->release(spent); }
  buffer lend(const frame& received, bytes_view payload) noexcept override {
    return real_->lend(received, payload);
  }

 private:
  device_queue* real_;
  const device_switches* switches_;
};

class switched_device final : public device {
 public:
  switched_device(std::unique_ptr<device> real, const device_switches& switches, bool reflects)
      : real_(std::move(real)), traits_(real_->traits()), switches_(&switches) {
    traits_.reflects = reflects;
  }

  [[nodiscard]] const device_traits& traits() const noexcept override { return traits_; }
  device_queue& attach(unsigned queue) override {
    return queues_.emplace_back(real_->attach(queue), *switches_);
  }
  void detach(unsigned queue) noexcept override { real_->detach(queue); }

 private:
  std::unique_ptr<device> real_;
  device_traits traits_;
  const device_switches* switches_;
  std::list<switched_queue> queues_;
};

}  // namespace

frame_bytes from_hex(std::string_view text) {
  std::string digits(text);
  std::erase(digits, ' ');
  frame_bytes made;
  for (std::size_t at = 0; at != digits.size(); at += 2) {
    made.push_back(static_cast<std::byte>(std::stoi(digits.substr(at, 2), nullptr, 16)));
  }
  return made;
}

frame_bytes ip_frame(const ethernet_header& link, const ip_header& header, bytes_view payload) {
  frame_bytes made(ethernet_header_size + ip_header_size);
  write_ip(write_ethernet(made.data(), link), header, payload.size(), false);
  made.insert(made.end(), payload.begin(), payload.end());
  return made;
}

frame_bytes tcp_frame(const ethernet_header& link, const segment& header, bytes_view payload) {
  frame_bytes whole(60);
  whole.resize(static_cast<std::size_t>(write_tcp(whole.data(), header) - whole.data()));
  whole.insert(whole.end(), payload.begin(), payload.end());
  seal_tcp(whole, header.path, false);
  return ip_frame(link, {header.path.local, header.path.remote, ip_protocol::tcp}, whole);
}

frame_bytes arp_frame(const mac_address& to, const arp_message& message) {
  frame_bytes made(42);
  write_arp(write_ethernet(made.data(), {to, message.sender_mac, ether_type::arp}), message);
  return made;
}

frame_bytes icmp_frame(const ethernet_header& link, ipv4 from, ipv4 to, frame_bytes message) {
  store<std::uint16_t>(&message[2], checksum().add(message).field());
  return ip_frame(link, {from, to, ip_protocol::icmp}, message);
}

reading<segment> segment_in(bytes_view frame) {
  const reading<ip_packet> packet = read_ip(frame.subspan(ethernet_header_size), false);
  return packet ? read_tcp(*packet, false) : std::unexpected(packet.error());
}

std::uint64_t machine::count(shard_counter which) const {
  std::uint64_t sum = 0;
  for (const shard& each : shards) sum += each.tally[which];
  return sum;
}

std::size_t machine::connections() const {
  std::size_t sum = 0;
  for (const shard& each : shards) sum += each.stack->tcp().connections();
  return sum;
}

void talker::take_turn(time_point now) {
  if (socket == nullptr) return;
  if (pause == 0s) {
    read_held();
  } else if (socket->held() != 0 && now >= next_read) {
    on_data(socket->take_held());
    next_read = now + pause;
  }
  // Pieces of many sizes, so that segments span them.
  while (written != to_send && socket->send_room() != 0) {
    write(std::min({to_send - written, socket->send_room(), 1 + ((written * 7 + 300) % 5000)}));
  }
  if (ends && written == to_send) socket->end_output();
  failure = socket->failure();
  const bool over = ends && written == to_send && socket->input_ended() && socket->held() == 0;
  if (over || failure != 0) close();
}

network::network(std::uint64_t seed) : link(simulated_link::make(seed, [this] { return now; })) {
  link->set_faults({.delay = 100us});
}

machine& network::add_machine(const machine_options& options) {
  machine& added = machines.emplace_back();
  const auto number = static_cast<std::uint8_t>(machines.size());
  added.shared = std::make_unique<station>(
      std::make_unique<switched_device>(link->plug_in(options.device), added.switches,
                                        options.reflects),
      options.device.queues, subnet(neighbour(number), 24, options.gateway), secret_key{number, 7});
  for (unsigned index = 0; index != options.device.queues; ++index) {
    shard& each = added.shards.emplace_back();
    each.stack = std::make_unique<host>(*added.shared, index, timers, each.tally, each.memory, now);
  }
  return added;
}

void network::listen(machine& on, std::optional<unsigned> only) {
  for (unsigned index = 0; index != on.shards.size(); ++index) {
    if (index != only.value_or(index)) continue;
    on.shards[index].port =
        std::make_unique<listening_port>(on.stack(index).tcp(), 0, service, settings, 128, [] {});
  }
  on.shared->flows.claim_port(service, only.value_or(0));
  if (!only) on.shared->flows.spread_port(service);
}

talker& network::add_talker(std::list<talker>& side) {
  talker& added = side.emplace_back();
  added.to_send = bytes_each_way;
  added.pause = reading_pause;
  added.reading = reading_pause == 0s;
  added.ends = talkers_end;
  return added;
}

talker& network::connect(machine& from, ipv4 to, unsigned shard, std::uint16_t local_port) {
  talker& added = add_talker(clients);
  const flow path{from.address(), to, local_port, service};
  const std::expected<control_block*, int> made = from.stack(shard).connect(path, settings, added);
  added.socket = made.value_or(nullptr);
  added.failure = made ? 0 : made.error();
  return added;
}

/// Says whether a frame came or went.
bool network::take_turn() {
  bool busy = false;
  for (machine& one : machines) {
    for (shard& each : one.shards) {
      if (each.stuck) continue;
      busy |= each.stack->poll(now);
      while (each.port && each.port->has_ready()) add_talker(servers).adopt(each.port->accept());
    }
  }
  timers.expire(now);
  for (talker& each : clients) each.take_turn(now);
  for (talker& each : servers) each.take_turn(now);
  for (machine& one : machines) {
    for (shard& each : one.shards) busy |= !each.stuck && each.stack->flush();
  }
  return busy;
}

time_point network::next_event() {
  time_point next = std::min(link->next_arrival(), timers.next_deadline());
  for (const std::list<talker>* side : {&clients, &servers}) {
    for (const talker& each : *side) {
      if (each.socket != nullptr && each.socket->held() != 0) next = std::min(next, each.next_read);
    }
  }
  // A real shard would keep polling for these.
  for (machine& one : machines) {
    for (shard& each : one.shards) {
      if (each.stuck) continue;
      if (each.stack->has_input()) return now;
      if (each.stack->tcp().has_output() || one.switches.full) next = std::min(next, now + 50ms);
    }
  }
  return next;
}

bool network::run_until(const std::function<bool()>& done, duration limit) {
  for (const time_point end = now + limit; !done();) {
    if (take_turn() || done()) {
      now += 1us;
    } else {
      now = std::max(std::min(next_event(), end), now + 1us);
    }
    if (now > end) return false;
  }
  return true;
}

void network::run_for(duration span) {
  run_until([] { return false; }, span);
}

bool network::finish_talks() {
  const auto all = [&](auto test) {
    return std::ranges::all_of(clients, test) && std::ranges::all_of(servers, test);
  };
  run_until([&] { return all([](const talker& each) { return each.socket == nullptr; }); }, 10h);
  return clients.size() == servers.size() && all([&](const talker& each) {
           return each.failure == 0 && each.intact && each.received == bytes_each_way;
         });
}

}  // namespace pinshard::detail::native::test
