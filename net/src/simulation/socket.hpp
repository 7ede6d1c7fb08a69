// A simulated kernel's TCP socket, and the ports by which sockets find each other.
#pragma once

#include "tcp_end.hpp"

#include <deque>
#include <map>
#include <memory>
#include <optional>

namespace pinshard::detail::simulation {

class socket;

/// The host that has this address of the simulated network, if any.
[[nodiscard]] std::optional<unsigned> host_at(const address& name) noexcept;

/// Of all hosts. They outlast any runtime, as a machine's kernel does.
class ports {
 public:
  /// Null if none takes connections for `name`.
  [[nodiscard]] socket* listener_for(const tcp_end::place& called) const noexcept;
  [[nodiscard]] std::uint16_t pick_free(unsigned host) noexcept;
  void add(socket& listener);
  void remove(const socket& listener) noexcept;

 private:
  std::multimap<std::pair<unsigned, std::uint16_t>, socket*> listeners_;
  std::map<unsigned, unsigned> picked_;  // how many, by host
};

/// Its destruction closes it. Numbers below 0 are errnos.
class socket {
 public:
  socket(world& around, ports& directory, unsigned host) noexcept;
  socket(socket&&) = delete;
  socket& operator=(socket&&) = delete;
  ~socket();

  [[nodiscard]] int bind(const address& wanted);
  [[nodiscard]] int listen(int backlog);
  void stop_listening();
  [[nodiscard]] bool listening() const noexcept { return backlog_.has_value(); }
  [[nodiscard]] bool has_callers() const noexcept { return !callers_.empty(); }
  /// There must be one.
  [[nodiscard]] std::shared_ptr<socket> accept();
  /// Only begins: the connection is then established, or dies.
  [[nodiscard]] int connect(const address& asked);

  [[nodiscard]] const tcp_end::place& where() const noexcept { return place_; }
  /// Null until it connects.
  [[nodiscard]] tcp_end* connection() const noexcept { return end_.get(); }
  /// As poll(2) names them.
  [[nodiscard]] int events() const noexcept;

  watchers waiting;
  /// They count for connections that begin later.
  buffer_sizes buffers;
  bool resets_on_close = false;
  /// Operations that a driver holds.
  unsigned operations = 0;

 private:
  class handshake;

  [[nodiscard]] bool queue_is_full() const noexcept { return callers_.size() > backlog_; }
  void take(std::shared_ptr<tcp_end> end) noexcept;

  world* world_;
  ports* ports_;
  tcp_end::place place_;
  std::optional<std::size_t> backlog_;
  std::deque<std::shared_ptr<tcp_end>> callers_;
  std::shared_ptr<tcp_end> end_;
};

}  // namespace pinshard::detail::simulation
