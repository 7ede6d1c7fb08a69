// The little that a port remembers of its SYN cookies.
#pragma once

#include "secrets.hpp"

#include <atomic>
#include <mutex>
#include <unordered_set>

namespace pinshard::detail::native {

/// For any thread. A port's shards share one, since the shard that sends a cookie just before the
/// port is spread is not the one that gets it back.
class cookie_watch {
 public:
  /// It remembers at least so many, and at most twice as many.
  static constexpr std::size_t max_redeemed = 65'536;

  [[nodiscard]] bool any_out(time_point now) const noexcept { return now < until_.load(); }

  /// It writes once a second, so that a flood does not have the shards fight over the cache line.
  void note_sent(time_point now) noexcept {
    if (until_.load() < now + lifetime) until_.store(now + lifetime + 1s);
  }

  /// False if it has been redeemed before. A late copy of a peer's first segment would otherwise
  /// open the connection again once that has ended, and deliver its request twice.
  [[nodiscard]] bool note_redeemed(std::uint64_t fingerprint, time_point now) {
    const std::scoped_lock lock(lock_);
    if (newer_.size() == max_redeemed || now >= newer_since_ + lifetime) {
      older_ = std::exchange(newer_, {});
      newer_since_ = now;
    }
    return !older_.contains(fingerprint) && newer_.insert(fingerprint).second;
  }

 private:
  static constexpr duration lifetime = 2 * secrets::cookie_period;

  std::atomic<time_point> until_;
  std::mutex lock_;  // for the rest, and taken only for a peer that has shown a good cookie
  std::unordered_set<std::uint64_t> newer_;
  std::unordered_set<std::uint64_t> older_;
  time_point newer_since_;
};

}  // namespace pinshard::detail::native
