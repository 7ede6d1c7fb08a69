// Plays the peer of one engine, a segment at a time and in virtual time.
//
// Numbers count from each side's SYN, so the first byte is 1. What the engine sends is written down
// much as tcpdump would: "F. 1:101 ack 7" is 100 bytes with FIN and ACK. Both sides begin just
// short of the end of the sequence space, so every script crosses it.
#pragma once

#include "application.hpp"
#include "native/tcp/engine.hpp"

#include <gtest/gtest.h>

#include <string>

namespace pinshard::detail::native::test {

inline constexpr std::uint8_t syn = segment::syn;
inline constexpr std::uint8_t rst = segment::rst;
inline constexpr std::uint8_t syn_ack = segment::syn | segment::ack;
inline constexpr std::uint8_t fin_ack = segment::fin | segment::ack;
inline constexpr std::uint8_t rst_ack = segment::rst | segment::ack;

struct from_peer {
  std::uint8_t flags = segment::ack;
  std::uint32_t number = 1;
  std::uint32_t size = 0;
  std::uint32_t ack = 1;
  std::uint16_t window = 60'000;
  /// Each block's begin and end. Those that are 0 are left out.
  std::array<std::uint32_t, 8> sacks{};
  /// If the peer sends timestamps, this replaces its clock.
  std::optional<std::uint32_t> stamp{};
};

using milliseconds_list = std::vector<std::uint32_t>;

class script : public testing::Test, private carrier {
 protected:
  static constexpr sequence peers_first{0xffff'ffc0};

  script();
  ~script() override;

  /// A new engine and no connection.
  void restart(const native_limits& limits = {});
  void listen(unsigned backlog = 8);
  /// The handshakes, as server and as client.
  void establish();
  std::string connect();
  void accept() { user->adopt(port->accept()); }

  /// Those that give a string end the turn, and give what was sent since the last of them.
  void inject(const from_peer& given);
  std::string answer(const from_peer& given);
  std::string write(std::uint32_t size);
  std::string end_output();
  std::string wait(duration span);
  std::string flush();

  /// The milliseconds before each of the next `count` turns that send, or of as many as there are.
  milliseconds_list silences(std::size_t count);
  /// How many segments the last string told of.
  [[nodiscard]] std::size_t burst() const { return burst_; }
  [[nodiscard]] tcp_state state() const { return user->socket->state(); }
  [[nodiscard]] int failure() const { return user->socket->failure(); }
  [[nodiscard]] std::uint32_t last_stamp() const;
  [[nodiscard]] std::uint32_t last_echo() const;

  // A test may change these before the handshake.
  flow path{.local = 0xc0000201, .remote = 0xc0000202, .local_port = 80, .remote_port = 40'000};
  socket_settings settings;
  syn_options peers_offer{.mss = 1000, .window_scale = 0, .sack_permitted = true};
  bool peer_stamps = false;
  time_point now;

  /// How many more segments the link takes.
  std::size_t room = SIZE_MAX;
  sequence our_first;
  segment last;
  shard_counters tally;
  queue_budget memory{SIZE_MAX};
  timer_wheel timers;
  std::unique_ptr<engine> tcp;
  std::unique_ptr<listening_port> port;
  std::unique_ptr<application> user;

 private:
  bool has_room() noexcept override { return room != 0; }
  send_outcome send(const segment& header, const outgoing_bytes& payload) noexcept override;
  void reply(const segment& header) noexcept override { send(header, {}); }
  buffer keep(std::span<const std::byte> part) override { return buffer(part); }
  void on_opened(const flow& /*opened*/) override {}
  void on_closed(const flow& /*closed*/) noexcept override {}

  void turn_at(time_point time);
  void note(const segment& header, std::uint32_t size);

  std::string transcript_;
  std::size_t noted_ = 0;
  std::size_t burst_ = 0;
};

}  // namespace pinshard::detail::native::test
