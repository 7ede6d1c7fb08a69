// The settings that every program on run_app() has, and their flags.
#pragma once

#include "../server_defaults.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/native.hpp>
#include <pinshard/sched/runtime.hpp>

namespace pinshard::detail {

struct app_settings {
  runtime_options runtime{};
  log_level least_logged = log_level::info;
  address listen{};
  bool listen_was_given = false;
  server_defaults servers{};
  pinshard::tls::identity tls_identity{};
  /// Without the identity. run_app() makes the servers' context of the two.
  pinshard::tls::server_options tls{};
  std::optional<address> admin{};
  duration stall_time = 200ms;
  bool wants_dpdk = false;
  dpdk_options dpdk_if_wanted{};
  /// Those two together, once reconcile() has run.
  std::optional<dpdk_options> dpdk{};
  /// About the settings themselves, for when there is a log.
  std::vector<std::string> warnings{};
};

/// Bound to `settings`, which holds their defaults. A client has fewer than a server.
[[nodiscard]] flag_set standard_flags(app_settings& settings, bool server);

/// For after the flags are read: checks those that depend on each other, and fills in the rest.
result<> reconcile(app_settings& settings);

}  // namespace pinshard::detail
