// TCP's LISTEN state on one shard: the handshakes under way, and those that wait to be accepted.
#pragma once

#include "control_block.hpp"
#include "cookie_watch.hpp"

#include <pinshard/reactor/clock.hpp>

#include <functional>
#include <memory>

namespace pinshard::detail::native {

/// Each of its two queues holds about `backlog`. Beyond that a SYN gets a cookie if the first is
/// full, and is ignored if the second is. Destroying it resets what is in them.
class listening_port {
 public:
  /// `host` is 0 for every address. `on_ready` may not call back into it.
  listening_port(engine& owner, ipv4 host, std::uint16_t port, const socket_settings& settings,
                 unsigned backlog, std::function<void()> on_ready,
                 std::shared_ptr<cookie_watch> cookies = std::make_shared<cookie_watch>());
  listening_port(listening_port&&) = delete;
  listening_port& operator=(listening_port&&) = delete;
  ~listening_port();

  [[nodiscard]] bool has_ready() const noexcept { return ready_count_ != 0; }
  /// The oldest, which must be given a user at once.
  control_block& accept() noexcept;

  // For the engine and its control blocks.

  [[nodiscard]] bool serves(ipv4 host) const noexcept { return host_ == 0 || host_ == host; }
  /// For a segment of no connection.
  void take(const segment& arrived);
  /// For an ACK that does not answer `half_open`, which this may destroy. If the SYN came twice,
  /// the first may have got a cookie.
  void take_other_ack(control_block& half_open, const segment& ack) { take_ack(ack, &half_open); }
  /// A handshake is complete. False if there is no room for it.
  bool admit(control_block& opened) noexcept;
  /// It must still be in the state in which it was queued.
  void forget(control_block& ended) noexcept;

 private:
  void take_syn(const segment& syn);
  /// `half_open`, unless it is null, gives way to a good cookie.
  void take_ack(const segment& ack, control_block* half_open);
  [[nodiscard]] bool may_answer_a_cookie(const segment& ack) const noexcept;
  void send_cookie(const segment& syn) noexcept;
  control_block& open(const segment& syn, sequence first);
  /// If not, it counts a drop.
  bool has_room() noexcept;

  engine* engine_;
  ipv4 host_;
  std::uint16_t port_;
  socket_settings settings_;
  std::size_t backlog_;
  std::function<void()> on_ready_;
  std::shared_ptr<cookie_watch> cookies_;
  intrusive_list<control_block, awaits_accept> half_open_;
  intrusive_list<control_block, awaits_accept> ready_;
  std::size_t half_open_count_ = 0;
  std::size_t ready_count_ = 0;
};

}  // namespace pinshard::detail::native
