// Serves the admin port's clients, so that silent ones cannot keep the others out.
#pragma once

#include "routes.hpp"

#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::detail::admin {

/// The port has only a few places. Some clients may take their time over a request, and any more
/// lose their place after a short silence. Only for the admin port's shard.
class visits {
 public:
  static constexpr duration usual_patience = 10s;

  explicit visits(subject& shown) : answers_(shown) {}

  /// `peer` must have usual_patience as its idle timeout.
  task<> serve(tcp::connection& peer);

 private:
  static constexpr std::size_t max_unhurried = 4;
  static constexpr duration short_patience = 250ms;

  routes answers_;
  semaphore unhurried_{max_unhurried};
};

}  // namespace pinshard::detail::admin
