// Where Unix sockets differ from TCP's: they have a file, and connecting needs no handshake.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/task.hpp>

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

namespace pinshard::detail::kernel {

/// Waits while the listener's backlog is full.
task<> connect_unix_socket(const descriptor& socket, address peer);

/// Removes a socket's file if nothing listens on it, as a server that was killed leaves behind.
void remove_if_abandoned(const address& local) noexcept;

/// The file of a listener, if it has one.
class socket_file {
 public:
  explicit socket_file(const address& local);
  /// Unless another has taken its place.
  void remove() const noexcept;

 private:
  std::string path_;
  std::optional<std::pair<dev_t, ino_t>> identity_;
};

}  // namespace pinshard::detail::kernel
