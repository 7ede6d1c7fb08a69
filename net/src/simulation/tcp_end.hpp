// One end of a connection between simulated kernel sockets, as a program sees Linux's.
//
// It has no segments. Bytes wait in the sender until the receiver has room, and then cross in
// pieces whose sizes and times the seed decides.
#pragma once

#include "watchers.hpp"
#include "world.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace pinshard::detail::simulation {

struct buffer_sizes {
  std::size_t receive = 0;
  std::size_t send = 0;
};

/// Both ends last while a socket or a packet refers to either. Numbers below 0 are errnos.
class tcp_end {
 public:
  struct place {
    unsigned host = 0;
    address name;
  };

  /// Gives the first of the two. Neither is established.
  static std::shared_ptr<tcp_end> make_pair(world& around, const place& one, const place& other);

  [[nodiscard]] std::shared_ptr<tcp_end> peer() const noexcept { return peer_->self_.lock(); }
  [[nodiscard]] const place& where() const noexcept { return place_; }
  void set_buffers(buffer_sizes sizes) noexcept { buffers_ = sizes; }
  /// Until close().
  void report_to(watchers& waiting) noexcept { watchers_ = &waiting; }

  // For the handshake.

  /// Has `arrival` run when a packet has got through, unless that takes longer than `patience`.
  void send_packet(duration patience, timeline::action arrival);
  void establish() noexcept;
  void break_down(int cause) noexcept;
  [[nodiscard]] bool established() const noexcept { return established_; }
  [[nodiscard]] bool dead() const noexcept { return dead_; }

  // For its socket.

  /// Gives how many it has put in `into`, which is 0 at the end of the stream.
  [[nodiscard]] int read(std::string& into, std::size_t most);
  /// How many bytes write() can take.
  [[nodiscard]] int room_to_write() noexcept;
  void write(std::string_view bytes);
  [[nodiscard]] int end_output();
  void close(bool resets);
  /// As poll(2) names them.
  [[nodiscard]] int events() const noexcept;
  [[nodiscard]] int take_error() noexcept { return std::exchange(error_, 0); }
  [[nodiscard]] std::size_t unread() const noexcept { return incoming_.size(); }
  /// The end of the stream counts as one.
  [[nodiscard]] std::size_t unacknowledged() const noexcept { return unacknowledged_; }

 private:
  void try_packet(duration patience, duration pause, timeline::action arrival);
  void transmit();
  void arrive();
  std::size_t hand_over(std::size_t most);
  void send_reset();
  void take_reset() noexcept;
  void changed() noexcept;
  [[nodiscard]] std::size_t room_to_receive() const noexcept;
  [[nodiscard]] bool ended_both_ways() const noexcept;

  world* world_ = nullptr;
  std::weak_ptr<tcp_end> self_;
  tcp_end* peer_ = nullptr;
  place place_;
  buffer_sizes buffers_;
  watchers* watchers_ = nullptr;

  std::string incoming_;
  std::string outgoing_;
  std::size_t unacknowledged_ = 0;
  int error_ = 0;
  bool established_ = false;
  bool transmitting_ = false;
  bool output_ended_ = false;
  bool input_ended_ = false;
  bool closed_ = false;
  bool dead_ = false;  // reset or timed out
};

}  // namespace pinshard::detail::simulation
