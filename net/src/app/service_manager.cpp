// Reads LISTEN_FDS, and writes to NOTIFY_SOCKET.
#include "service_manager.hpp"

#include "../socket_address.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace pinshard::detail {
namespace {

std::int64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? parse_integer(text, 0, INT32_MAX).value_or(0) : 0;
}

}  // namespace

int take_activated_count() {
  // The variables may have been meant for a parent.
  const std::int64_t count = number_in("LISTEN_PID") == getpid() ? number_in("LISTEN_FDS") : 0;
  for (const char* variable : {"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES"}) unsetenv(variable);
  return static_cast<int>(count);
}

void notify_service_manager(std::string_view lines) {
  const char* given = std::getenv("NOTIFY_SOCKET");
  const result<address> named = address::unix_socket(given != nullptr ? given : "");
  if (!named) return;

  socket_address manager(*named);
  const descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender || sendto(sender.number(), lines.data(), lines.size(), MSG_NOSIGNAL, manager.get(),
                        manager.size) < 0) {
    log_warning("{}", error::from_errno(errno, "notifying the service manager"));
  }
}

}  // namespace pinshard::detail
