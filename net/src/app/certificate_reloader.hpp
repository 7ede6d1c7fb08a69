// Reloads the process's certificates on SIGHUP.
#pragma once

#include "signal_watcher.hpp"

#include <optional>

namespace pinshard::detail {

/// It takes the signal only once there is a certificate, so a hang-up still ends other programs.
class certificate_reloader {
 public:
  certificate_reloader();
  certificate_reloader(certificate_reloader&&) = delete;
  certificate_reloader& operator=(certificate_reloader&&) = delete;
  ~certificate_reloader();

 private:
  std::optional<signal_watcher> watcher_;
};

}  // namespace pinshard::detail
