// What the user asked the load tool to do.
#pragma once

#include "http/request.hpp"
#include "http/status_set.hpp"
#include "url.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace load {

using namespace std::chrono_literals;

struct http_plan {
  std::optional<std::string> method;
  std::vector<header> headers;
  std::optional<std::string> body;
  /// From a file. It stands in place of the method, the body and the target's path.
  std::vector<http_request> mix;
  std::uint64_t pipeline = 1;
  status_set expected;
};

struct plan {
  /// The bytes in an echo, or in the body of the one HTTP request. Nothing for a mix.
  [[nodiscard]] std::optional<std::size_t> payload_size() const;
  /// Complete, with every header.
  [[nodiscard]] std::vector<http_request> http_requests() const;
  [[nodiscard]] pinshard::duration sending_time() const noexcept { return warm_up + duration; }

  url target;
  std::optional<pinshard::address> unix_socket;
  std::string ca_file;
  bool insecure = false;
  std::size_t connections = 100;
  pinshard::duration warm_up{};
  pinshard::duration duration = 10s;
  std::optional<std::size_t> size;
  /// Requests a second over all connections. Without it, each sends when it has its last reply.
  std::optional<double> rate;
  pinshard::duration timeout = 10s;
  std::vector<pinshard::address> sources;
  bool json = false;
  std::string html_file;
  http_plan http;
};

/// Flags that fill in `wanted`.
pinshard::flag_set flags_for(plan& wanted);

}  // namespace load
