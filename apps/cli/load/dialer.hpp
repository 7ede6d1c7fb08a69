// Opens the load tool's connections, from as many source addresses as they need.
#pragma once

#include "line.hpp"
#include "plan.hpp"

#include <pinshard/net/tcp.hpp>

#include <cstddef>
#include <optional>

namespace load {

/// For all shards. It reads files if the target has TLS.
pinshard::task<pinshard::tls::client_context> load_trust(const plan& wanted);

/// One for each shard.
class dialer {
 public:
  dialer(const plan& wanted, pinshard::tls::client_context trust) noexcept
      : plan_(&wanted), trust_(std::move(trust)) {}

  /// With all of its handshakes done. `number` counts the connections of all shards.
  pinshard::task<line> open(std::size_t number);

 private:
  pinshard::task<pinshard::tcp::connection> connect(std::size_t number);
  [[nodiscard]] std::size_t source_count() const noexcept;
  [[nodiscard]] std::optional<pinshard::address> source(std::size_t index) const;

  const plan* plan_;
  pinshard::tls::client_context trust_;
  std::size_t exhausted_sources_ = 0;  // they run out of ports in order
};

}  // namespace load
