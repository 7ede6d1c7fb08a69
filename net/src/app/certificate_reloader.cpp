// Has each context read its files again, and logs how that went.
#include "certificate_reloader.hpp"

#include "../affinity.hpp"
#include "../tls/credentials.hpp"

#include <pinshard/net/log.hpp>

namespace pinshard::detail {
namespace {

signal_watcher::moment reload_all(bool signalled) {
  if (!signalled) return signal_watcher::moment::max();
  unpin_this_thread();
  for (const auto& each : tls::credentials::all_with_certificates()) {
    if (const result<> reloaded = each->reload()) {
      log_info("reloaded the certificate '{}'", each->certificate_file());
    } else {
      log_error("the reload failed, so the old certificate stays in use: {}", reloaded.error());
    }
  }
  return signal_watcher::moment::max();
}

}  // namespace

certificate_reloader::certificate_reloader() {
  tls::credentials::observe([this] {
    if (watcher_) return;
    watcher_.emplace("certificates", std::initializer_list<int>{SIGHUP},
                     signal_watcher::on_repeat::react, reload_all);
  });
}

certificate_reloader::~certificate_reloader() {
  tls::credentials::observe({});
}

}  // namespace pinshard::detail
