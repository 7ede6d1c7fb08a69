// Finds out what was lost and what to send again: RFC 6675, or RFC 6582 for a peer without SACK.
#pragma once

#include "../wire/segment.hpp"

#include <pinshard/reactor/detail/pool.hpp>

#include <vector>

namespace pinshard::detail::native {

/// A connection has one only while something is amiss.
///
/// Two marks divide what is in flight. Whatever the peer has not reported below the second is taken
/// for lost, and below the first it has also been sent again. A timeout only moves the marks, so it
/// needs no way of sending of its own.
class recovery : public pooled {
 public:
  /// The highest ranges beyond these are forgotten, which at worst sends them again.
  static constexpr std::size_t max_ranges = 256;

  /// `flight` is all that is unacknowledged, here and below.
  recovery(sequence_range flight, bool peer_sacks) noexcept;

  /// For every ACK. `duplicate` is by RFC 5681's test. Says whether fast recovery begins, or begins
  /// anew.
  bool on_ack(sequence_range flight, std::span<const sequence_range> sacks, bool duplicate,
              std::uint32_t mss);
  /// Takes everything for lost, even what the peer has reported, since it may have dropped that.
  void start_over(sequence_range flight) noexcept;
  /// With nothing new to send, every hole is worth filling. Says whether that gives more to send.
  bool presume_holes_lost() noexcept;

  /// What to send again next, if anything.
  [[nodiscard]] std::optional<sequence_range> next_lost(std::uint32_t mss) const noexcept;
  void on_resent(sequence_range sent, sequence flight_end) noexcept;

  /// How many bytes are believed to be in the network.
  [[nodiscard]] std::uint32_t pipe(sequence flight_end, std::uint32_t mss) const noexcept;
  /// Whether the next segment goes out whatever the congestion window says.
  [[nodiscard]] bool urgent() const noexcept { return resent_until_ == acknowledged_; }
  [[nodiscard]] bool fast() const noexcept { return phase_ == phase::fast; }
  [[nodiscard]] bool finished() const noexcept {
    return phase_ == phase::suspecting && sacked_.empty() && duplicates_ == 0;
  }

 private:
  enum class phase : std::uint8_t { suspecting, fast, starting_over };

  void advance_to(sequence acknowledged, std::uint32_t mss) noexcept;
  bool record(sequence_range block, sequence_range flight);
  void find_losses(sequence_range flight, bool advanced, std::uint32_t mss) noexcept;
  bool find_lost_copies(sequence_range flight, std::uint32_t mss) noexcept;
  [[nodiscard]] std::uint32_t unreported(sequence_range part) const noexcept;

  std::vector<sequence_range> sacked_;  // in order, and apart
  sequence acknowledged_;
  sequence resent_until_;
  sequence lost_until_;
  sequence recovered_at_;      // the end of the flight when this phase began
  sequence end_at_resending_;  // and when something was last sent again
  std::uint32_t duplicates_ = 0;
  phase phase_ = phase::suspecting;
  bool peer_sacks_;
  bool rescued_ = false;
};

}  // namespace pinshard::detail::native
