// The source of every choice in a simulation.
#pragma once

#include <pinshard/reactor/clock.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>

namespace pinshard::detail::simulation {

/// It uses none of the standard's distributions, whose results differ from library to library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : source_(seed) {}

  std::uint64_t bits() noexcept { return source_(); }
  bool chance(double share) noexcept {
    return share > 0 && static_cast<double>(bits() >> 11U) * 0x1p-53 < share;
  }

  /// Both ends are included.
  std::uint64_t between(std::uint64_t least, std::uint64_t most) noexcept {
    const std::uint64_t choices = most - least + 1;
    return choices == 0 ? bits() : least + (bits() % choices);
  }
  duration between(duration least, duration most) noexcept {
    return least + duration(between(0, static_cast<std::uint64_t>((most - least).count())));
  }

  /// From 1 to `most`, with each order of magnitude as likely as the others.
  std::uint64_t of_any_scale(std::uint64_t most) noexcept {
    if (most <= 1) return most;
    const std::uint64_t least = std::uint64_t{1}
                                << between(0, static_cast<unsigned>(std::bit_width(most)) - 1);
    return between(least, std::min(most, least + (least - 1)));
  }
  duration of_any_scale(duration most) noexcept {
    return duration(of_any_scale(static_cast<std::uint64_t>(most.count())));
  }

 private:
  std::mt19937_64 source_;
};

}  // namespace pinshard::detail::simulation
