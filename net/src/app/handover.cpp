// Gathers the descriptors for a successor, and takes those of a predecessor.
#include "handover.hpp"

#include "handover_description.hpp"
#include "service_manager.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <cstdlib>

namespace pinshard::detail {
namespace {

// Not PINSHARD_*, which is for settings.
constexpr const char* variable_name = "_PINSHARD_HANDOVER";
constexpr const char* listener_kind = "listener";
constexpr const char* report_kind = "report";

result<> keep(kernel::heirloom listener, std::string_view remedy) {
  const int number = listener.socket.number();
  const result<> kept = kernel::listener_registry::of_process().inherit(std::move(listener));
  if (kept) return {};
  return error(kept.error().code(), fmt::format("cannot use the inherited descriptor {}: {}; {}",
                                                number, kept.error().message(), remedy));
}

result<descriptor> inherit_from_predecessor(const std::string& description) {
  descriptor predecessor;
  for (const passed_descriptor& each : read_description(description)) {
    descriptor passed(each.number);
    if (each.kind == report_kind) {
      fcntl(each.number, F_SETFD, FD_CLOEXEC);
      predecessor = std::move(passed);
    } else if (each.kind == listener_kind) {
      const result<> kept = keep({.socket = std::move(passed),
                                  .asked = each.asked,
                                  .expected = each.expected,
                                  .activated = each.activated},
                                 "a script that starts the server must leave it alone");
      if (!kept) return kept.error();
    }
  }
  return predecessor;
}

}  // namespace

handover handover::of(std::vector<kernel::heirloom> listeners, descriptor report) {
  handover made;
  std::vector<passed_descriptor> passed;
  int number = first_inherited_descriptor;
  for (kernel::heirloom& each : listeners) {
    passed.push_back({.number = number++,
                      .kind = listener_kind,
                      .asked = each.asked,
                      .expected = each.expected,
                      .activated = each.activated});
    made.descriptors.push_back(std::move(each.socket));
  }
  passed.push_back({.number = number, .kind = report_kind});
  made.descriptors.push_back(std::move(report));
  made.variable = fmt::format("{}={}", variable_name, write_description(passed));
  return made;
}

result<descriptor> inherit_sockets() {
  const int activated = take_activated_count();
  if (const char* given = std::getenv(variable_name)) {
    const std::string description = given;
    unsetenv(variable_name);
    return inherit_from_predecessor(description);
  }
  for (int index = 0; index != activated; ++index) {
    descriptor socket(first_inherited_descriptor + index);
    const result<> kept = keep({.socket = std::move(socket), .expected = true, .activated = true},
                               "a socket unit needs ListenStream= and Accept=no");
    if (!kept) return kept.error();
  }
  return descriptor();
}

bool report_ready(descriptor predecessor) noexcept {
  return send(predecessor.number(), ready_message.data(), ready_message.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace pinshard::detail
