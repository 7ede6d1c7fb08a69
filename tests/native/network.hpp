// Machines on one simulated link, run on one thread in virtual time.
#pragma once

#include "application.hpp"
#include "native/ip/host.hpp"
#include "native/simulated_link.hpp"

#include <deque>
#include <list>

namespace pinshard::detail::native::test {

using frame_bytes = std::vector<std::byte>;

/// 192.0.2.`last`, in the machines' subnet.
constexpr ipv4 neighbour(std::uint8_t last) {
  return 0xc000'0200U | last;
}

constexpr flow reversed(const flow& path) {
  return {path.remote, path.local, path.remote_port, path.local_port};
}

/// Spaces are skipped.
frame_bytes from_hex(std::string_view text);
frame_bytes ip_frame(const ethernet_header& link, const ip_header& header, bytes_view payload);
/// `header.path` is as its sender sees it.
frame_bytes tcp_frame(const ethernet_header& link, const segment& header, bytes_view payload = {});
frame_bytes arp_frame(const mac_address& to, const arp_message& message);
/// It fills in the checksum.
frame_bytes icmp_frame(const ethernet_header& link, ipv4 from, ipv4 to, frame_bytes message);
/// As its receiver would see it.
reading<segment> segment_in(bytes_view frame);

/// What a test can do to a device at any time.
struct device_switches {
  bool full = false;
  bool dry = false;
};

struct machine_options {
  simulated_device_options device{};
  ipv4 gateway = 0;
  bool reflects = true;
};

struct shard {
  shard_counters tally;
  queue_budget memory{SIZE_MAX};
  std::unique_ptr<host> stack;
  std::unique_ptr<listening_port> port;
  /// It takes no turns.
  bool stuck = false;
};

struct machine {
  [[nodiscard]] host& stack(unsigned index = 0) { return *shards[index].stack; }
  [[nodiscard]] ipv4 address() const { return shared->addresses.first_address(); }
  [[nodiscard]] mac_address mac() const { return shared->port->traits().mac; }
  /// These two add up all the shards.
  [[nodiscard]] std::uint64_t count(shard_counter which) const;
  [[nodiscard]] std::size_t connections() const;

  device_switches switches;
  std::unique_ptr<station> shared;
  std::deque<shard> shards;
};

/// Writes `to_send` bytes and ends its output, and closes once its input has ended too.
struct talker : application {
  void take_turn(time_point now);

  std::uint32_t to_send = 0;
  /// If not 0, it reads only one piece in each such span.
  duration pause{};
  time_point next_read;
  /// If not, it leaves the connection open.
  bool ends = true;
  int failure = 0;
};

class network {
 public:
  static constexpr std::uint16_t service = 80;

  explicit network(std::uint64_t seed = 1);

  /// The first is neighbour(1), and so on.
  machine& add_machine(const machine_options& options = {});
  /// On every shard, or only on one. Each connection gets a talker among `servers`.
  void listen(machine& on, std::optional<unsigned> only = {});
  /// Adds a talker to `clients`.
  talker& connect(machine& from, ipv4 to, unsigned shard = 0, std::uint16_t local_port = 0);

  /// False if `limit` passes first.
  bool run_until(const std::function<bool()>& done, duration limit = 1h);
  void run_for(duration span);
  /// Runs until every talker has closed, and says whether each got just what the other side sent.
  bool finish_talks();

  time_point now = time_point(1h);
  std::shared_ptr<simulated_link> link;
  timer_wheel timers;
  std::deque<machine> machines;
  std::list<talker> clients;
  std::list<talker> servers;

  /// For each new connection and talker.
  socket_settings settings;
  std::uint32_t bytes_each_way = 10'000;
  duration reading_pause{};
  bool talkers_end = true;

 private:
  talker& add_talker(std::list<talker>& side);
  bool take_turn();
  [[nodiscard]] time_point next_event();
};

}  // namespace pinshard::detail::native::test
