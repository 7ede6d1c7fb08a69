// What a request asks the lab to compute.
#pragma once

#include "settings.hpp"

#include <pinshard/net/http/request.hpp>

#include <string>

namespace lab {

struct order {
  std::string key;
  unsigned concurrency = 1;
  unsigned cost = 1;
  duration delay{};
};

// A bad parameter is errc::invalid_argument, with a message that names it.

/// Numbers that are out of range are clamped.
result<order> read_order(const http::request& asked, const settings& limits);
/// Reads `name=on` or `name=off`.
result<bool> read_switch(const http::request& asked, std::string_view name, bool by_default);

}  // namespace lab
