// What the user asked the load tool to do.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace load {

using namespace std::chrono_literals;

struct plan {
  pinshard::address target;
  std::size_t connections = 100;
  pinshard::duration duration = 10s;
  std::size_t size = 64;
  /// Requests a second over all connections. Without it, each sends when it has its last reply.
  std::optional<double> rate;
  pinshard::duration timeout = 10s;
  std::vector<pinshard::address> sources;
  bool json = false;
  std::string html_file;
};

/// Flags that fill in `wanted`.
pinshard::flag_set flags_for(plan& wanted);

}  // namespace load
