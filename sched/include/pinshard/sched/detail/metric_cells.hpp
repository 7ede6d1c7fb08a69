// One shard's values of the users' metrics.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace pinshard::detail {

/// For any thread. Cells are numbered for the whole process, get their memory a page at a time when
/// one is first written, and never move.
class metric_cells {
 public:
  static constexpr std::uint32_t per_page = 1024;
  static constexpr std::uint32_t max_pages = 1024;

  metric_cells() = default;
  metric_cells(metric_cells&&) = delete;
  metric_cells& operator=(metric_cells&&) = delete;
  ~metric_cells();

  [[nodiscard]] std::atomic<double>& at(std::uint32_t cell) {
    page* found = pages_[cell / per_page].load(std::memory_order_acquire);
    return (found != nullptr ? *found : add_page(cell / per_page))[cell % per_page];
  }

  [[nodiscard]] double read(std::uint32_t cell) const noexcept {
    const page* found = pages_[cell / per_page].load(std::memory_order_acquire);
    return found != nullptr ? (*found)[cell % per_page].load(std::memory_order_relaxed) : 0;
  }

 private:
  using page = std::array<std::atomic<double>, per_page>;

  page& add_page(std::uint32_t number);

  std::array<std::atomic<page*>, max_pages> pages_{};
};

}  // namespace pinshard::detail
