// What a cache knows of its store's troubles: when to leave it alone, and what to report.
#pragma once

#include <pinshard/sched/cache_store.hpp>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

namespace pinshard::detail {

/// A store that is full or read-only still reads, so only a value that was written shows that a
/// failure to write is over.
enum class store_access : std::uint8_t { reading, leasing, writing };

/// For the tasks of all shards. Only misses come here, so its lock is on no hit's path.
class store_health {
 public:
  /// Time, counted in calls that have failed.
  using moment = std::uint64_t;

  explicit store_health(const cache_options& options) noexcept : options_(&options) {}

  /// False during a back-off. After one, it lets a single caller find out whether the store is
  /// back.
  [[nodiscard]] bool worth_trying();
  [[nodiscard]] moment present() const;
  /// Whether a call has failed after `then`, and no later one has worked.
  [[nodiscard]] bool failing_since(moment then) const;

  void note_call(store_access kind, moment began, const error& failure);
  /// Trouble with one key, which is no reason to back off.
  void note_mishap(store_news news, const error& cause);

  /// Fills in the counts that are kept here.
  void count_into(cache_stats& stats) const;

 private:
  void note_failure(store_access kind, const error& failure);
  void note_success(store_access kind, moment began);
  bool report_if_due(store_news news, const error& cause);

  const cache_options* options_;

  mutable std::mutex lock_;  // for all below, and for reports, so that they come in order
  moment failed_calls_ = 0;
  std::uint64_t bad_values_ = 0;
  std::uint64_t lost_leases_ = 0;
  std::optional<store_access> outage_;  // what failed first
  bool outage_reported_ = false;
  std::optional<time_point> next_try_;
  std::map<store_news, time_point> last_reports_;
};

/// The failure of a call that was not made.
error store_left_alone();

}  // namespace pinshard::detail
