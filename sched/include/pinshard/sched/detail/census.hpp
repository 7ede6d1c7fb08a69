// A list of one shard's live strands: where each is, and what it waits for.
//
// Nothing is kept up to date for its sake but the place of each frame's co_await and the time at
// which each wait began. The rest is found by following what cancellation follows.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/detail/continuation.hpp>
#include <pinshard/sched/detail/task_source.hpp>

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <unordered_map>
#include <vector>

namespace pinshard::detail {

struct strand_origin {
  /// Such as "connection", or null for a plain task.
  const char* kind = nullptr;
  const void* spawned_at = nullptr;
  /// Matches wait_purpose::elsewhere of whoever waits for it.
  const task_source* source = nullptr;
};

/// Once it is taken any thread may read it. Its pointers to sources serve only to compare.
class census {
 public:
  /// The shard does nothing else while it counts, so it stops at this many strands.
  static constexpr std::size_t max_strands = 200'000;
  /// So that a server's connections leave room for the rest.
  static constexpr std::size_t most_for_a_source = max_strands / 2;
  /// The innermost ones of each strand are kept.
  static constexpr std::size_t max_frames = 32;
  static constexpr std::uint32_t no_parent = UINT32_MAX;

  struct sighting {
    strand_origin origin;
    /// The strand whose group it is in, which comes earlier in the list.
    std::uint32_t parent = no_parent;
    wait_purpose purpose{};
    duration waited{};
    std::uint32_t first_frame = 0;
    std::uint32_t frame_count = 0;
  };

  /// A strand that is running meanwhile shows as waiting for its turn, and without frames.
  static census of_this_shard();

  /// For sources and waits.
  void add(const scope& outermost, strand_origin origin);

  [[nodiscard]] std::span<const sighting> strands() const noexcept { return strands_; }
  /// The co_await of each, from the innermost outwards.
  [[nodiscard]] std::span<const std::source_location> frames_of(
      const sighting& one) const noexcept {
    return std::span(frames_).subspan(one.first_frame, one.frame_count);
  }
  [[nodiscard]] std::size_t left_out() const noexcept { return left_out_; }

 private:
  void add_tree_of(const task_source& source);

  std::vector<sighting> strands_;
  std::vector<std::source_location> frames_;
  std::size_t left_out_ = 0;

  // Only while it is taken.
  time_point now_;
  std::unordered_map<const scope*, const suspension*> ready_;
  std::vector<const wait*> waits_;  // by strand
  std::uint32_t parent_ = no_parent;
  std::size_t limit_ = 0;
};

}  // namespace pinshard::detail
