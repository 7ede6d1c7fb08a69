// Opens the load tool's connections, from as many source addresses as they need.
#pragma once

#include "plan.hpp"

#include <pinshard/net/tcp.hpp>

#include <cstddef>
#include <optional>

namespace load {

/// One for each shard.
class dialer {
 public:
  explicit dialer(const plan& wanted) noexcept : plan_(&wanted) {}

  /// `number` counts the connections of all shards.
  pinshard::task<pinshard::tcp::connection> open(std::size_t number);

 private:
  [[nodiscard]] std::size_t source_count() const noexcept;
  [[nodiscard]] std::optional<pinshard::address> source(std::size_t index) const;

  const plan* plan_;
  std::size_t exhausted_sources_ = 0;  // they run out of ports in order
};

}  // namespace load
