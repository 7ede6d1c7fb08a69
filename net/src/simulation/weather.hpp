// How often each harmless oddity of the kernel and the machine occurs in one run.
#pragma once

#include "dice.hpp"

#include <array>

namespace pinshard::detail::simulation {

/// Shares from 0 to 1. With none, the kernel is as regular as an idle real one.
struct weather {
  /// Each oddity is absent, rare or common for a whole run. If all were always there, some would
  /// keep the others from ever doing their worst.
  static weather drawn_with(dice& lots) noexcept {
    const auto one_of = [&](double rare, double common) {
      return std::array{0.0, rare, common}[lots.between(0, 2)];
    };
    return {.stalls = one_of(0.002, 0.02),
            .early_slice_ends = one_of(0.01, 0.2),
            .short_transfers = one_of(0.05, 0.5),
            .late_completions = one_of(0.05, 0.4),
            .buffer_shortages = one_of(0.02, 0.2),
            .ended_multishots = one_of(0.02, 0.3),
            .cancellations_lost = one_of(0.5, 0.9),
            .shuffles = one_of(0.3, 1),
            .caps_receives = lots.chance(0.5)};
  }

  double stalls = 0;              ///< Of a fiber's pauses: it is kept from its core.
  double early_slice_ends = 0;    ///< Of a job's looks at the clock: much time has gone.
  double short_transfers = 0;     ///< Of reads, writes and packets: only a part.
  double late_completions = 0;    ///< Of the operations that are ready: they wait for another turn.
  double buffer_shortages = 0;    ///< Of receives: no buffer, so they end without their data.
  double ended_multishots = 0;    ///< Of their results: the last, as after an overflow of the ring.
  double cancellations_lost = 0;  ///< Of cancellations: they come after the result.
  double shuffles = 0;            ///< Of the turns: operations complete in any order.
  bool caps_receives = true;      ///< As kernels from 6.17 do.
};

}  // namespace pinshard::detail::simulation
