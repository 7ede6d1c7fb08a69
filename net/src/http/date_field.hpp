// The Date field, which is formatted only once a second.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <array>
#include <string_view>

namespace pinshard::detail::http1 {

/// For one shard.
class date_field {
 public:
  /// The whole line, with its ending. `now` is the shard's time.
  [[nodiscard]] std::string_view line(time_point now) noexcept {
    if (now >= stale_at_) refresh(now);
    return {line_.data(), line_.size()};
  }

 private:
  void refresh(time_point now) noexcept;

  std::array<char, std::string_view("Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n").size()> line_{};
  time_point stale_at_{};
};

}  // namespace pinshard::detail::http1
