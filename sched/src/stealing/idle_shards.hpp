// Which shards have nothing to do, and which of them to wake.
#pragma once

#include <pinshard/sched/detail/mailbox.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace pinshard::detail {

/// For any thread. job_dealer.hpp explains the three roles. Every access is sequentially
/// consistent.
template <class Platform>
class alignas(cache_line) idle_shards {
 public:
  /// With two, one of them can serve a request of its own and nobody need be woken in its place.
  static constexpr unsigned max_lookouts = 2;

  explicit idle_shards(unsigned shards)
      : max_searchers_(std::max(shards / 4, 1U)), sleepers_((shards + word_bits - 1) / word_bits) {}

  [[nodiscard]] bool try_add_searcher() noexcept { return try_add(searchers_, max_searchers_); }
  void remove_searcher() noexcept { searchers_.fetch_sub(1); }

  [[nodiscard]] bool try_add_lookout() noexcept { return try_add(lookouts_, max_lookouts); }
  void remove_lookout() noexcept { lookouts_.fetch_sub(1); }

  void add_sleeper(unsigned shard) noexcept { sleepers_[shard / word_bits].fetch_or(bit(shard)); }
  /// True for the one caller that removed it. A shard that finds itself gone has been called.
  [[nodiscard]] bool remove_sleeper(unsigned shard) noexcept {
    return (sleepers_[shard / word_bits].fetch_and(~bit(shard)) & bit(shard)) != 0;
  }

  /// Makes a searcher of a sleeper, which the caller must then wake. It does nothing if there is a
  /// searcher already, or if there is a lookout and the matter is not `urgent`.
  [[nodiscard]] std::optional<unsigned> call_sleeper(unsigned near, bool urgent) noexcept {
    while (searchers_.load() == 0 && (urgent || lookouts_.load() == 0)) {
      const std::optional<unsigned> sleeper = find_sleeper(near);
      if (!sleeper || !try_add(searchers_, 1)) break;
      if (remove_sleeper(*sleeper)) return sleeper;
      // It woke by itself. Another caller may have counted on this searcher, for any matter.
      remove_searcher();
      urgent = true;
    }
    return std::nullopt;
  }

 private:
  template <class T>
  using atomic = typename Platform::template atomic<T>;
  static constexpr unsigned word_bits = 64;

  static std::uint64_t bit(unsigned shard) noexcept {
    return std::uint64_t{1} << (shard % word_bits);
  }

  static bool try_add(atomic<unsigned>& count, unsigned most) noexcept {
    for (unsigned seen = count.load(); seen < most;) {
      if (count.compare_exchange_strong(seen, seen + 1)) return true;
    }
    return false;
  }

  /// Shards with close numbers mostly share a cache, so the search begins at `near`.
  [[nodiscard]] std::optional<unsigned> find_sleeper(unsigned near) const noexcept {
    for (std::size_t step = 0; step != sleepers_.size(); ++step) {
      const auto word = static_cast<unsigned>(((near / word_bits) + step) % sleepers_.size());
      const std::uint64_t asleep = sleepers_[word].load();
      if (asleep == 0) continue;
      const auto beyond = std::countr_zero(std::rotr(asleep, static_cast<int>(near % word_bits)));
      return (word * word_bits) + ((near + static_cast<unsigned>(beyond)) % word_bits);
    }
    return std::nullopt;
  }

  atomic<unsigned> searchers_{0};
  atomic<unsigned> lookouts_{0};
  unsigned max_searchers_;
  std::vector<atomic<std::uint64_t>> sleepers_;  // a bit for each shard
};

}  // namespace pinshard::detail
