// The link between the simulated hosts that have the native stack.
#pragma once

#include "../native/simulated_link.hpp"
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

 private:
  [[nodiscard]] bool lets_pass(std::span<const std::byte> frame);

  world* world_;
  std::shared_ptr<native::simulated_link> link_;
};

}  // namespace pinshard::detail::simulation
