// Gathers outgoing frames into bursts, and holds them while the device is full.
#pragma once

#include "../device.hpp"

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>

namespace pinshard::detail::native {

class transmitter {
 public:
  /// A device that takes nothing for this long has lost its link. From then on what it refuses is
  /// dropped, so that connections time out as they would over a broken cable.
  static constexpr duration max_stall = 1s;

  transmitter(device_queue& queue, shard_counters& tally) noexcept
      : queue_(&queue), tally_(&tally) {}
  transmitter(transmitter&&) = delete;
  transmitter& operator=(transmitter&&) = delete;
  ~transmitter();

  /// Whether there is a blank frame, and a place for it in the burst.
  bool has_room() noexcept { return (blank_count_ != 0 && ready_count_ != burst) || make_room(); }

  /// These three need room. Write from next() up to `end`, and then send that or take it away.
  [[nodiscard]] std::byte* next() const noexcept { return blanks_[blank_count_ - 1].data; }
  frame take_next(const std::byte* end, bool checksums_offloaded) noexcept {
    const frame& blank = blanks_[--blank_count_];
    return {.data = blank.data,
            .handle = blank.handle,
            .size = static_cast<std::uint32_t>(end - blank.data),
            .checksums_offloaded = checksums_offloaded};
  }
  void send_next(const std::byte* end, bool checksums_offloaded) noexcept {
    ready_[ready_count_++] = take_next(end, checksums_offloaded);
  }

  /// Ends a turn, and says how many frames have left in it.
  std::size_t flush(time_point now) noexcept;
  [[nodiscard]] bool empty() const noexcept { return ready_count_ == 0; }

 private:
  static constexpr std::size_t burst = 32;

  bool make_room() noexcept;
  void send_burst() noexcept;

  device_queue* queue_;
  shard_counters* tally_;
  std::size_t blank_count_ = 0;
  std::size_t ready_count_ = 0;
  std::size_t sent_in_turn_ = 0;
  time_point stalled_since_ = never;
  bool link_lost_ = false;
  bool pool_dry_ = false;
  std::array<frame, burst> blanks_;
  std::array<frame, burst> ready_;
};

}  // namespace pinshard::detail::native
