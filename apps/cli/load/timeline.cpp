// Fills, widens and merges the intervals.
#include "timeline.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace load {

void timeline::record(pinshard::duration since_start) noexcept {
  widen_to_hold(since_start);
  ++counts_[static_cast<std::size_t>(since_start / width_)];
}

void timeline::merge(timeline other) noexcept {
  while (width_ < other.width_) widen();
  while (other.width_ < width_) other.widen();
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
}

/// What is left after the last whole interval joins that one, since a sliver's rate is only noise.
std::vector<double> timeline::rates(pinshard::duration elapsed) const {
  timeline all = *this;
  all.widen_to_hold(elapsed);
  const auto whole = static_cast<std::size_t>(elapsed / all.width_);
  if (whole == 0) return {};
  std::vector<double> per_second(whole);
  for (std::size_t i = 0; i < all.counts_.size(); ++i) {
    const std::size_t interval = std::min(i, whole - 1);
    const std::chrono::duration<double> span =
        interval + 1 < whole ? all.width_ : all.width_ + (elapsed % all.width_);
    per_second[interval] += static_cast<double>(all.counts_[i]) / span.count();
  }
  return per_second;
}

void timeline::widen_to_hold(pinshard::duration since_start) noexcept {
  while (since_start >= width_ * std::ssize(counts_)) widen();
}

void timeline::widen() noexcept {
  const auto narrow = std::exchange(counts_, {});
  for (std::size_t i = 0; i < narrow.size(); ++i) counts_[i / 2] += narrow[i];
  width_ *= 2;
}

}  // namespace load
