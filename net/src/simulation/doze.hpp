// Lets a shard with the native stack sleep through naps in which it could find nothing.
#pragma once

#include "driver.hpp"
#include "ethernet.hpp"

namespace pinshard::detail::simulation {

/// No frame wakes such a shard, so it naps for 2 ms at most. An idle hour would take millions of
/// events, and a deadlock would never show. So while the whole link is still it sleeps until its
/// next timer, and goes back to napping as soon as any shard on the link does anything.
class doze final : private watcher {
 public:
  doze(ethernet& link, shard& home, simulated_driver& ring) noexcept
      : link_(&link), home_(&home), ring_(&ring) {
    link.shards.add(*this);
  }

  void after_step() noexcept {
    std::uint64_t deeds = 0;
    for (const shard_counter each :
         {shard_counter::resumptions, shard_counter::timers_fired, shard_counter::job_runs,
          shard_counter::lookouts, shard_counter::packets_received, shard_counter::packets_sent,
          shard_counter::packets_forwarded}) {
      deeds += home_->tally()[each];
    }
    if (std::exchange(deeds_, deeds) != deeds) link_->shards.tell();
    ring_->set_dozing(++still_turns_ > turns_before_dozing && link_->is_empty());
  }

 private:
  static constexpr unsigned turns_before_dozing = 8;

  void on_change() noexcept override {
    still_turns_ = 0;
    ring_->set_dozing(false);
  }

  ethernet* link_;
  shard* home_;
  simulated_driver* ring_;
  std::uint64_t deeds_ = 0;
  std::uint64_t still_turns_ = 0;
};

}  // namespace pinshard::detail::simulation
