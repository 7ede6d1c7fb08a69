// One shard's native stack, from its queue of the device up to its TCP.
#pragma once

#include "../wire/ip.hpp"
#include "neighbours.hpp"
#include "station.hpp"
#include "transmitter.hpp"

namespace pinshard::detail::native {

/// It knows no shard and no clock, so a test can run many on one thread. A turn is poll(), the
/// timers and the users' calls, and then flush().
class host final : private carrier, private neighbours::client {
 public:
  /// The first of the ports that it picks for itself (RFC 6056, section 3.2).
  static constexpr std::uint16_t first_free_port = 1024;

  host(station& shared, unsigned index, timer_wheel& timers, shard_counters& tally,
       queue_budget& memory, time_point now);
  host(host&&) = delete;
  host& operator=(host&&) = delete;
  ~host();

  /// Each says whether a frame came or went.
  bool poll(time_point now);
  bool flush();
  /// Whether poll() would find a frame.
  bool has_input() noexcept;
  /// Whether all that was sent has left, and nothing more will be unless someone asks.
  [[nodiscard]] bool at_rest() const noexcept;

  [[nodiscard]] engine& tcp() noexcept { return tcp_; }
  [[nodiscard]] subnet& addresses() noexcept { return addresses_; }

  /// Sends a SYN. With no local port it picks one whose flow is this shard's own. The error is an
  /// errno.
  std::expected<control_block*, int> connect(flow path, const socket_settings& settings,
                                             socket_user& user);

 private:
  static constexpr std::size_t burst_size = device_queue::largest_burst;

  /// The frame that is being taken in.
  struct arrival {
    frame* held = nullptr;  // null once it has been lent or passed on
    mac_address sender{};
  };

  struct detacher {
    void operator()(device_queue* /*done*/) const noexcept { port->detach(index); }
    device* port;
    unsigned index;
  };
  using attachment = std::unique_ptr<device_queue, detacher>;

  // host_input.cpp
  void take_burst();
  void prefetch_connections(std::span<const frame> burst) const noexcept;
  void take(frame& arrived);
  reading<void> take_by_type(const frame& arrived);
  reading<void> take_arp(bytes_view body);
  reading<void> take_ip(bytes_view body, bool checksums_offloaded);
  reading<void> take_icmp(const ip_packet& packet);
  void take_failure(const delivery_failure& report);
  bool pass_on(const flow& path);
  void pass_copies_to_all();
  void deliver_passed();
  buffer keep(bytes_view part) override;

  // host_output.cpp
  bool has_room() noexcept override { return out_.has_room(); }
  send_outcome send(const segment& header, const outgoing_bytes& payload) noexcept override;
  void reply(const segment& header) noexcept override;
  void send_segment(const mac_address& to, const segment& header,
                    const outgoing_bytes& payload) noexcept;
  void send_arp(const mac_address& to, const arp_message& message) noexcept;
  void send_echo_reply(const ip_packet& asking, const echo_request& request) noexcept;
  std::byte* begin_frame(const mac_address& to, ether_type type) noexcept;
  void end_frame(const mac_address& to, const std::byte* end, bool checksums_offloaded) noexcept;
  void ask_for(ipv4 neighbour) noexcept override;
  void announce() noexcept;

  // host.cpp
  [[nodiscard]] bool is_free(const flow& path) const;
  [[nodiscard]] std::uint16_t pick_port(flow path);
  void on_opened(const flow& path) override;
  void on_closed(const flow& path) noexcept override;
  [[nodiscard]] time_point now() const noexcept override { return tcp_.time(); }
  void on_search_ended(ipv4 neighbour, bool found) noexcept override;

  station* station_;
  unsigned index_;
  const device_traits traits_;
  attachment queue_;
  shard_counters* tally_;
  subnet addresses_;
  transmitter out_;
  neighbours neighbours_;
  engine tcp_;

  std::array<frame, burst_size> received_;
  std::size_t received_count_ = 0;
  std::size_t sent_last_turn_ = 0;
  arrival current_;
  std::vector<std::vector<frame>> passed_;  // by shard, until the flush
  bool has_passed_ = false;
  bool inbox_first_ = false;
  std::array<std::uint32_t, 256> ports_tried_{};
};

}  // namespace pinshard::detail::native
