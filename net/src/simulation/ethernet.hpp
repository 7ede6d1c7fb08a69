// The link between the simulated hosts that have the native stack.
#pragma once

#include "../native/simulated_link.hpp"
#include "watchers.hpp"
#include "world.hpp"

#include <memory>

namespace pinshard::detail::simulation {

class ethernet {
 public:
  explicit ethernet(world& around);
  ethernet(ethernet&&) = delete;
  ethernet& operator=(ethernet&&) = delete;
  ~ethernet() = default;

  /// After the world's faults have changed.
  void follow_faults();
  /// Starts the native stack on the calling runtime, with a device that the seed picks.
  task<> plug_in(unsigned host);
  /// No frame is on its way.
  [[nodiscard]] bool is_empty() const { return link_->next_arrival() == never; }

  /// Those that poll it.
  watchers shards;

 private:
  [[nodiscard]] bool lets_pass(std::span<const std::byte> frame);

  world* world_;
  std::shared_ptr<native::simulated_link> link_;
};

}  // namespace pinshard::detail::simulation
