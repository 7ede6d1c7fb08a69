// The users' metrics of the whole process, and which cells hold each.
#pragma once

#include <pinshard/sched/detail/metric_cells.hpp>
#include <pinshard/sched/metrics.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::detail {

enum class metric_kind : std::uint8_t { counter, gauge, histogram };

struct metric_family {
  metric_kind kind = metric_kind::counter;
  /// This and the labels' values are valid UTF-8.
  std::string help{};
  std::vector<double> bounds{};
  /// The first cell of each series. A histogram has one for each bound, one for what exceeds them
  /// all, and one for the sum.
  std::map<metrics::labels, std::uint32_t> series{};
};

/// For any thread. Nothing is ever taken out.
class metric_registry {
 public:
  using families = std::map<std::string, metric_family, std::less<>>;

  struct place {
    std::uint32_t first_cell;
    std::span<const double> bounds;
  };

  static metric_registry& of_process();

  place add(std::string_view name, metric_family described, const metrics::labels& fixed);

  [[nodiscard]] families all() const;
  [[nodiscard]] std::uint64_t dropped_series() const noexcept { return dropped_series_; }
  /// For the threads that are no shards.
  [[nodiscard]] metric_cells& common_cells() noexcept { return common_cells_; }

 private:
  /// The cells from 0 up are for the series beyond the limit, and nobody reads them.
  static constexpr std::uint32_t widest_series = metrics::histogram::max_bounds + 2;
  static_assert((metrics::max_series + 1) * widest_series <=
                std::size_t{metric_cells::per_page} * metric_cells::max_pages);

  void check_for_clash(const std::string& name, metric_kind kind) const;

  mutable std::mutex lock_;
  families families_;
  std::size_t series_count_ = 0;
  std::uint32_t next_cell_ = widest_series;
  std::atomic<std::uint64_t> dropped_series_ = 0;
  metric_cells common_cells_;
};

}  // namespace pinshard::detail
