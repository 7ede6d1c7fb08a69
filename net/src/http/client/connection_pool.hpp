// The connections of one client: how many there may be, who waits for one, and the idle ones.
#pragma once

#include "url.hpp"

#include <pinshard/net/http/client.hpp>
#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/semaphore.hpp>

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinshard::detail::http1 {

/// For the shard that made it. The client and each lease share it, so either may go first.
///
/// A request takes a permit of its origin and then one of the whole pool, so a busy origin holds up
/// no other. Idle connections hold no permits. They stay within the limits because a connection is
/// opened only if its origin has none idle, and in a full pool only in place of the oldest idle
/// one.
class connection_pool final : private timer {
  struct origin_state;
  using origin_map = std::map<std::string, origin_state>;

  struct idle_connection {
    tcp::connection peer;
    origin_map::iterator origin;
    time_point expiry;
  };
  using idle_list = std::list<idle_connection>;

  struct origin_state {
    explicit origin_state(std::size_t most) noexcept : places(most) {}
    semaphore places;
    std::vector<idle_list::iterator> idle;  // the oldest first
    std::size_t leases = 0;                 // with or without a place
  };

 public:
  /// One request's claim on the pool. Unless it has ended, destroying it resets its connection.
  class lease {
   public:
    lease(std::shared_ptr<connection_pool> pool, const url& place);
    lease(lease&&) = delete;
    lease& operator=(lease&&) = delete;
    ~lease() { end(fate::reset); }

    /// Waits for a place, and takes an idle connection if there is a sound one.
    task<> take_place();
    /// Opens a connection, in place of any that it has.
    task<> connect(const url& place);
    [[nodiscard]] bool connected() const noexcept { return peer_.has_value(); }
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only while connected()
    [[nodiscard]] tcp::connection& peer() noexcept { return *peer_; }

    enum class fate : std::uint8_t { reuse, close, reset };
    /// Gives up the connection and the place. Only the first call counts.
    void end(fate of_connection) noexcept;

    [[nodiscard]] const http::client_options& settings() const noexcept { return pool_->settings_; }
    [[nodiscard]] shard& home() const noexcept { return *pool_->home_; }

   private:
    task<> join_queue(bool has_origin_permit);

    std::shared_ptr<connection_pool> pool_;
    origin_map::iterator origin_;
    semaphore::permit of_origin_;
    semaphore::permit of_pool_;
    std::optional<tcp::connection> peer_;
    bool has_place_ = false;
    bool ended_ = false;
  };

  explicit connection_pool(http::client_options settings) noexcept;

  void require_home() const noexcept;
  /// Closes the idle connections, and from now on each that comes back.
  void close() noexcept;

 private:
  [[nodiscard]] std::size_t waiting() const noexcept;
  std::optional<tcp::connection> take_idle(origin_state& origin) noexcept;
  void keep(tcp::connection peer, origin_map::iterator origin);
  void close_oldest() noexcept;
  void forget_if_unused(origin_map::iterator origin) noexcept;
  void on_deadline() noexcept override;

  http::client_options settings_;
  shard* home_;
  semaphore places_;
  origin_map origins_;  // only those with a lease or an idle connection
  idle_list idle_;      // the oldest first
  std::size_t in_use_ = 0;
  bool closed_ = false;
};

}  // namespace pinshard::detail::http1
