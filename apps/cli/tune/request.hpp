// What the user asked the tuner to do.
#pragma once

#include "cpus.hpp"
#include "measurement.hpp"
#include "words.hpp"

#include <pinshard/net/flags.hpp>

#include <span>

namespace tune {

using namespace std::chrono_literals;

struct request {
  /// Of the measured part of each run.
  [[nodiscard]] pinshard::duration run_time() const;
  [[nodiscard]] pinshard::duration warm_up_time() const;
  /// For the confirmation, and for one setting to win before it.
  [[nodiscard]] std::size_t min_runs() const noexcept { return (2 * pairs) + 12; }

  words server;
  words load_flags;
  std::string scheme = "tcp";
  std::string path;
  goal aim;
  std::vector<setting> varied;
  pinshard::duration budget = 2min;
  std::optional<pinshard::duration> duration;
  std::optional<pinshard::duration> warm_up;
  std::size_t pairs = 12;
  pinshard::duration start_timeout = 10s;
  cpu_split cpus;
  std::string toml_file = "tuned.toml";
  std::string html_file = "tuned.html";
  bool json = false;
};

/// Flags that fill in `wanted`.
pinshard::flag_set flags_for(request& wanted);

/// Puts the server's command and the load's flags into `wanted`, and gives the words that are left
/// for `own` to read, with the first.
std::vector<const char*> sort_arguments(std::span<const char* const> arguments,
                                        const pinshard::flag_set& own, request& wanted);

/// For after the flags are read: checks those that depend on each other, and shares out the CPUs.
pinshard::result<> reconcile(request& wanted);

}  // namespace tune
