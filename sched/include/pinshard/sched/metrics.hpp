// A program's own counters, gauges and histograms, which the admin port publishes.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/detail/shard_local.hpp>
#include <pinshard/sched/sendable.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinshard::metrics {

// Each metric is a small handle for any thread, and may be a global. Every shard has its own value,
// so an update takes no lock. Making one does, so keep it. The same name and labels give the same
// series, which lasts as long as the process.
//
// A name that Prometheus would refuse, one that begins with "pinshard_" or "process_", or one that
// is already used for another kind of metric, aborts.

/// Values may be any text. The names "shard" and "le" are taken.
using labels = std::map<std::string, std::string>;

/// Further series are not published, and pinshard_dropped_series_total counts the attempts.
inline constexpr std::size_t max_series = 10'000;
/// In bytes. A longer value is cut.
inline constexpr std::size_t max_label_size = 1024;

/// Only grows. By custom its name ends in "_total".
class counter {
 public:
  counter(std::string_view name, std::string_view help, const labels& fixed = {});
  /// An amount that is negative or not a number is ignored.
  [[gnu::noinline]] void add(double amount = 1) const;

 private:
  std::uint32_t cell_;
};

/// Goes up and down.
class gauge {
 public:
  gauge(std::string_view name, std::string_view help, const labels& fixed = {});
  /// The calling shard's value.
  [[gnu::noinline]] void set(double value) const;
  [[gnu::noinline]] void add(double amount) const;

 private:
  std::uint32_t cell_;
};

/// Counts values by the first bound that they do not exceed.
class histogram {
 public:
  static constexpr std::size_t max_bounds = 64;

  /// `bounds` must be finite and must rise.
  histogram(std::string_view name, std::string_view help, std::vector<double> bounds,
            const labels& fixed = {});
  /// A value that is not a number is ignored.
  [[gnu::noinline]] void observe(double value) const;
  /// In seconds.
  void observe(duration span) const { observe(std::chrono::duration<double>(span).count()); }

 private:
  std::span<const double> bounds_;
  std::uint32_t first_cell_ = 0;
};

/// Its life is one request of a protocol of your own, for pinshard_requests_total and
/// pinshard_request_seconds. The HTTP server does this by itself. Only in a task.
class request_timer : detail::shard_local {
 public:
  [[gnu::noinline]] request_timer() noexcept;
  request_timer(request_timer&&) = delete;
  request_timer& operator=(request_timer&&) = delete;
  [[gnu::noinline]] ~request_timer();

 private:
  time_point began_;
};

}  // namespace pinshard::metrics

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::metrics::counter> = true;
template <>
inline constexpr bool pinshard::enable_sendable<pinshard::metrics::gauge> = true;
template <>
inline constexpr bool pinshard::enable_sendable<pinshard::metrics::histogram> = true;
