// The seam between the public TCP types and whatever carries their bytes.
#pragma once

#include "../log_throttle.hpp"
#include "stream.hpp"

#include <pinshard/net/tcp/connection.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace pinshard::detail {

class reception;

/// A transport's listening socket. Shared, because a pending accept may outlast its listener.
class acceptor {
 public:
  acceptor(acceptor&&) = delete;
  acceptor& operator=(acceptor&&) = delete;
  virtual ~acceptor() = default;

  [[nodiscard]] const address& local_address() const noexcept { return local_; }
  [[nodiscard]] const tcp::options& settings() const noexcept { return settings_; }
  [[nodiscard]] unsigned backlog() const noexcept {
    return settings_.backlog.value_or(tcp::options::default_backlog);
  }
  /// For the log, such as "io_uring".
  [[nodiscard]] virtual std::string carried_by() const = 0;
  /// For a server: settings().max_connections, or its default. It fails if so many cannot be held.
  virtual result<std::size_t> connection_limit() const = 0;

  /// The next connection, at home on this shard. None is accepted ahead.
  virtual task<tcp::connection> accept() = 0;
  /// Brings connections to a server, on all shards, until it is cancelled or fails.
  virtual task<> feed(reception& server) = 0;
  virtual void close() noexcept = 0;

 protected:
  acceptor(const address& local, const tcp::options& settings) noexcept
      : local_(local), settings_(settings) {}

 private:
  address local_;
  tcp::options settings_;
};

/// Each shard has one of each kind. Its callers have checked the options.
class transport : public shard_service, private timer {
 public:
  virtual result<std::shared_ptr<acceptor>> listen(const address& local,
                                                   const tcp::options& settings) = 0;
  virtual task<tcp::connection> connect(address peer, tcp::options settings) = 0;

  void wind_down(time_point deadline) noexcept override;
  [[nodiscard]] bool wound_down() const noexcept override { return streams_.empty(); }
  void on_memory_tight() noexcept final;

 protected:
  explicit transport(shard& home) noexcept : home_(&home) {}

  [[nodiscard]] shard& home() const noexcept { return *home_; }
  tcp::connection own(stream& made,
                      shard_counter counted_as = shard_counter::connections_opened) noexcept;
  /// The time for winding down is over.
  void on_deadline() noexcept override;

 private:
  shard* home_;
  intrusive_list<stream> streams_;
  log_throttle warnings_{1min};
};

}  // namespace pinshard::detail
