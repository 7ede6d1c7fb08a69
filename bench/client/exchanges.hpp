// The exchanges that the burst client has in flight: sends them, checks them and times them.
#pragma once

#include "../peers/bare_uring.hpp"
#include "script.hpp"
#include "tls_link.hpp"

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace burst {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

/// What one burst came to.
struct tally {
  std::uint64_t requests = 0;
  std::vector<nanoseconds> latencies;  // One for each exchange.
};

/// A slot stands for a connection, and has at most one exchange in flight.
class exchanges {
 public:
  exchanges(script lines, unsigned slots);

  bare::ring& ring() { return ring_; }
  [[nodiscard]] unsigned in_flight() const { return in_flight_; }

  /// Shakes hands, and from then on the slot's exchanges go through TLS.
  void secure(unsigned slot, int socket) { slots_[slot].tls = std::make_unique<tls_link>(socket); }

  /// The time at which the last wait ended.
  [[nodiscard]] steady_clock::time_point now() const { return now_; }

  /// Starts the clock and an empty tally.
  void begin_burst();
  tally& so_far() { return tally_; }

  /// Queues the send, whose flags the caller may add to. Its latency counts from `due`.
  io_uring_sqe* begin(unsigned slot, int descriptor, steady_clock::time_point due);

  /// Submits, and waits for a completion or for `limit`. With 0 it only polls.
  void wait(nanoseconds limit);

  /// Takes any completion, and says whether it has finished its slot's exchange.
  bool finishes(const io_uring_cqe& cqe);

 private:
  static constexpr unsigned buffer_count = 256;

  struct exchange {
    unsigned window = 0;
    std::string_view awaited;
    steady_clock::time_point due;
    std::unique_ptr<tls_link> tls;
  };

  script script_;
  std::vector<exchange> slots_;
  bare::ring ring_;
  bare::buffer_ring buffers_{ring_, buffer_count};
  tally tally_;
  unsigned in_flight_ = 0;
  steady_clock::time_point now_;
  steady_clock::time_point last_progress_;
};

}  // namespace burst
