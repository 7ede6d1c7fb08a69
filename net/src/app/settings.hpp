// The settings that every program on run_app() has, and their flags.
#pragma once

#include "../tcp/settings.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/net/flags.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/sched/runtime.hpp>

namespace pinshard::detail {

struct app_settings {
  runtime_options runtime{};
  log_level least_logged = log_level::info;
  address listen{};
  server_defaults servers{};
};

void add_server_flags(flag_set& flags, app_settings& settings);
void add_shard_flags(flag_set& flags, app_settings& settings);

}  // namespace pinshard::detail
