// Decides which connections leave a shard that stays busy, and where they go.
#pragma once

#include <pinshard/sched/detail/shard.hpp>

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace pinshard::detail {

class stream;

/// A round takes four periods. The shard must be busy in the first, and another must have time to
/// spare in the second and third. In the third each connection's share of the load is weighed, and
/// in the fourth those leave that narrow the gap. One that would only carry the gap along stays.
/// Work that a handler does before it waits is not weighed, so one that has just come stays too.
///
/// Only offers start a round, so an idle shard keeps no timer.
class balancer final : public shard_service, private timer {
 public:
  static constexpr duration period = 100ms;

  explicit balancer(shard& home) noexcept;

  /// For each offer of a move. Nothing if the connection should stay.
  [[nodiscard]] std::optional<unsigned> destination_of(const stream& offered) noexcept {
    const bool resting = phase_ == phase::watching && home_->turn_time() < next_look_;
    if (resting || !consider(offered)) [[likely]] {
      return std::nullopt;
    }
    return destination_;
  }

  void note_work(const stream& busy) {
    if (phase_ == phase::weighing) weigh(busy);
  }
  void note_arrival(const stream& moved);
  /// Or the next stream at its address would be taken for it.
  void forget(const stream& ended) noexcept {
    weights_.erase(&ended);
    newcomers_.erase(&ended);
  }

 private:
  enum class phase : std::uint8_t { watching, comparing, weighing, moving };

  bool consider(const stream& offered) noexcept;
  void weigh(const stream& offered);
  bool narrows_gap(const stream& offered) noexcept;
  void forget_settled_newcomers() noexcept;
  void on_deadline() noexcept override;
  bool begin_moving();
  void end_moving();

  void enter(phase next);
  void watch_after(duration rest) noexcept;
  /// The share of the time since the phase began for which a shard has been busy.
  [[nodiscard]] double busy_share(unsigned index) const noexcept;
  /// Those with enough time to spare, the least busy first.
  [[nodiscard]] std::vector<unsigned> candidates() const;

  shard* home_;
  phase phase_ = phase::watching;
  time_point next_look_;
  time_point phase_began_;
  std::vector<duration> idle_before_;  // by shard, when the phase began

  std::unordered_map<const stream*, duration> weights_;
  duration total_weight_{};
  time_point last_weighed_;

  std::unordered_set<const stream*> newcomers_;  // they stay
  time_point newcomers_settled_;

  unsigned destination_ = 0;
  double load_ = 0;  // this shard's busy share while they were weighed
  double gap_ = 0;   // what is left of its lead over the destination
  std::uint64_t moves_reported_ = 0;
  duration rest_{};  // after the last round that moved any
  time_point last_moved_;
};

}  // namespace pinshard::detail
