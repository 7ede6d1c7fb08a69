// Measures the round trip, and derives the retransmission timeout from it (RFC 6298).
#pragma once

#include "../wire/segment.hpp"

#include <algorithm>

namespace pinshard::detail::native {

/// Times one segment at a time. All times are milliseconds.
class round_trip {
 public:
  static constexpr std::uint32_t first_timeout = 1'000;
  static constexpr std::uint32_t timeout_after_lost_syn = 3'000;
  static constexpr std::uint32_t longest_timeout = 60'000;
  /// The least that the timeout exceeds the round trip by, which covers a delayed ACK. The RFC
  /// suggests a floor of a second, far too long for a data centre; this one is Linux's.
  static constexpr std::uint32_t min_margin = 200;

  /// For a segment that is sent for the first time.
  void on_sent(sequence end, moment now) noexcept {
    if (timing_) return;
    timing_ = true;
    timed_end_ = end;
    timed_since_ = now;
  }

  /// Karn's rule: nobody can tell which copy an ACK answers.
  void on_resent() noexcept { timing_ = false; }

  /// For an ACK of new data. `echoed` is when the copy that it answers left, if it says so.
  void on_ack(sequence acknowledged, moment now, std::optional<moment> echoed) noexcept {
    if (timing_ && acknowledged >= timed_end_) {
      timing_ = false;
      measure(now - timed_since_);
    } else if (backoff_ != 0 && echoed && now - *echoed <= longest_timeout) {
      measure(now - *echoed);
    }
  }

  void back_off() noexcept { backoff_ = std::min<std::uint8_t>(backoff_ + 1, max_doublings); }
  void stop_backing_off() noexcept { backoff_ = 0; }

  /// For a handshake that needed the timer. The path may just be slow (section 5.7).
  void after_lost_syn() noexcept {
    syn_was_lost_ = true;
    backoff_ = 0;
  }

  [[nodiscard]] std::uint32_t timeout() const noexcept {
    const std::uint32_t guess = syn_was_lost_ ? timeout_after_lost_syn : first_timeout;
    const std::uint32_t base =
        measured_ ? (smoothed_ + std::max(4 * variation_, min_margin * scale)) / scale : guess;
    return std::min(base << backoff_, longest_timeout);
  }

 private:
  static constexpr std::uint32_t scale = 64;  // the estimates count fractions of a millisecond
  static constexpr std::uint8_t max_doublings = 9;

  void measure(std::uint32_t elapsed) noexcept {
    const std::uint32_t sample = std::min(elapsed, longest_timeout) * scale;
    const std::uint32_t surprise = std::max(sample, smoothed_) - std::min(sample, smoothed_);
    variation_ = measured_ ? ((3 * variation_) + surprise) / 4 : sample / 2;
    smoothed_ = measured_ ? ((7 * smoothed_) + sample) / 8 : sample;
    measured_ = true;
    backoff_ = 0;
  }

  std::uint32_t smoothed_ = 0;
  std::uint32_t variation_ = 0;
  sequence timed_end_;
  moment timed_since_;
  std::uint8_t backoff_ = 0;
  bool timing_ = false;
  bool measured_ = false;
  bool syn_was_lost_ = false;
};

}  // namespace pinshard::detail::native
